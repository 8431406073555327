/* The checks of `jobmeter compare`: their flags, their messages and the exit status. */
#pragma once

#include "analysis/gate/checks.h"
#include "command/command.h"

#define GATE_FLAGS                                                                                                   \
    {"fail-above", 0, "KEY=LIMIT", "fail if that figure rose by more (5%), or is above it (2GiB); may be repeated"}, \
        {"fail-below", 0, "KEY=LIMIT", "fail if it fell by more, or is below it; may be repeated"},                  \
        {"fail-undecided", 0, NULL, "also fail where noise or contention leaves a check undecided"}
#define GATE_DESCRIPTION                                                                                             \
    "It exits with 1 if a check fails or cannot be made. With rounds, a change fails only if it is also beyond the " \
    "noise."

struct gate {
    ARRAY(struct limit) limits;
    bool fails_undecided;
};

int gate_read_flags(struct gate *gate, const struct invocation *invocation, struct error *err);
/* `runs` are the two from which the comparison was made. */
void gate_check(const struct gate *gate, struct comparison *comparison, const struct summary *const runs[2]);
int gate_status(const struct gate *gate, const struct comparison *comparison);
/* A CI log should say why a check did not pass, wherever the comparison went. */
void gate_tell(const struct comparison *comparison);
void gate_print_help(void);
void gate_free(struct gate *gate);
