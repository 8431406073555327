/* The checks of `jobmeter compare`: their flags, their messages and the exit status. */
#pragma once

#include "analysis/gate/checks.h"
#include "command/command.h"

#define GATE_FLAGS {"fail-above", 0, "KEY=N%", "fail if that figure rose by more; may be repeated"}
#define GATE_DESCRIPTION \
    "With --fail-above it exits with 1 if a figure rose by more than its limit, or if that cannot be told."

struct gate {
    ARRAY(struct limit) limits;
};

int gate_read_flags(struct gate *gate, const struct invocation *invocation, struct error *err);
/* `runs` are the two from which the comparison was made. */
void gate_check(const struct gate *gate, struct comparison *comparison, const struct summary *const runs[2]);
int gate_status(const struct gate *gate, const struct comparison *comparison);
/* A CI log should say why a check did not pass, wherever the comparison went. */
void gate_tell(const struct comparison *comparison);
void gate_print_help(void);
void gate_free(struct gate *gate);
