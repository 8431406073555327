/* How a check ends, and what the user can do about that. */
#pragma once

#include "analysis/compare/types.h"
#include "base/buffer.h"

/* A check that needs more rounds than this is not worth settling by rounds. */
#define MOST_SENSIBLE_ROUNDS 200
#define RECOMMENDED_ROUNDS 10

struct ruling {
    enum check_verdict verdict;
    enum check_cause cause;
};

/* Gives the ruling as if there were so many rounds, with the means and the deviations as they are. */
typedef struct ruling ruling_with_rounds(const void *context, int rounds);

/* Sets the verdict and its cause, and for an undecided check the rounds that it needs and the advice. `rounds` is the
 * number that it had, on the side with fewer. */
void ruling_set(struct compared_check *check, struct ruling ruling, int rounds, ruling_with_rounds *judge,
                const void *context);
/* Appends "other work took up to 3% of A's time and 40% of B's". A side with 0 is left out. */
void ruling_append_contention(struct buffer *out, const double lost_percent[2]);
