/* Finds the code that took a job's memory. */
#pragma once

#include "analysis/rules/finding_code.h"

struct growth_code {
    struct code_places places;
    const struct code_place *chief; /* It is NULL if no code was seen. */
    /* The places are those of touches of new memory, and their "seconds" are shares. Otherwise they are only what ran
     * meanwhile. */
    bool is_of_touches;
};

/* Free its `places`. */
void growth_code_between(struct growth_code *code, const struct node_evidence *seen, double from, double to);
/* Gives the finding the code, and a sentence about it. `what` names the memory, as in "the new memory". */
void finding_add_growth_code(struct finding *finding, const struct growth_code *code, const char *what);
/* Does that for the code that was seen to touch the memory of the job's peak, if there is any. */
void finding_add_code_of_peak(struct finding *finding, const struct node_evidence *seen);
/* Returns the time that the job spent on lines of its own which it had not reached before `time`. */
double seconds_in_new_code(const struct node_evidence *seen, double time);
