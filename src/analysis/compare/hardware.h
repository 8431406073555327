/* The facts about a run's hardware in which two runs can differ. */
#pragma once

#include "analysis/compare/types.h"

struct hardware_fact {
    enum difference_kind kind;
    /* If both runs know the fact and it differs, this puts each side into words, which the caller frees. */
    bool (*differs)(const struct summary *const runs[2], char *sides[2]);
};

/* The table ends with a row without a function. */
extern const struct hardware_fact hardware_facts[];

bool hardware_is_recorded(const struct summary *summary);
