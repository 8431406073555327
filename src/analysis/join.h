/* Makes one described struct out of several, each field by the rule in its row of the table. */
#pragma once

#include "model/object.h"

/* This is one of the structs that are joined, with the time that weighs it in a mean. */
struct join_input {
    const void *object;
    double seconds;
};

/* Joins the rounds by each field's `over_rounds`. `whole` starts as a copy of the round whose kept fields are wanted.
 */
void join_rounds(const struct object_type *type, void *whole, const struct join_input *rounds, size_t count);

/* Says how much has gone into a struct so far. It starts zeroed. */
struct joined_parts {
    size_t count;
    double seconds;
};

/* Adds one more rank or node to `whole`, by each field's `over_parts`. The first part replaces what was there. */
void join_part(const struct object_type *type, void *whole, struct joined_parts *joined, struct join_input part);

/* Sets every figure that joins over parts. */
void join_set_figures(const struct object_type *type, void *object, struct figure figure);
/* Makes every figure of the struct and of its nested objects no better than `limit`. It leaves lists alone. */
void join_limit_quality(const struct object_type *type, void *object, struct figure limit);
