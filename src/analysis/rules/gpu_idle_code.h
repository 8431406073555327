/* Gives a finding about an idle phase the code that ran in it. Without a profile, this changes nothing. */
#pragma once

#include "analysis/rules/finding.h"

struct idle_code {
    bool has_advice, is_import;
    bool is_exit; /* Python was ending, which is no code that the user could change. */
};

/* The GPU did nothing for `seconds` of this phase. */
struct idle_code finding_add_idle_code(struct finding *finding, const struct node_evidence *seen, enum phase_kind kind,
                                       double seconds);
