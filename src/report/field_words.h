/* Any field in words. Its row gives the unit, so a field that is added later needs nothing here. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/summary.h"

/* Every report rounds a number through this. `currency` follows an amount of money, and may be NULL. */
struct quantity unit_quantity(enum unit unit, double value, const char *currency);
/* Writes a value in the one unit that suits a column, or a compared row, whose largest magnitude is `largest`. */
struct quantity unit_quantity_beside(enum unit unit, double value, double largest, const char *currency);
/* Says whether a value is known, not empty, and of a kind that value_append_words takes. */
bool value_has_words(struct value value);
/* Appends plain text for any value but a struct, a list of structs or tags. An unknown value reads "unknown". */
void value_append_words(struct buffer *out, struct value value, const char *currency);

bool run_state_is_failure(enum run_state state, int exit_code);
/* Gives "complete", "interrupted", "timed out" or "failed (3)". */
struct quantity run_state_words(enum run_state state, int exit_code, bool timed_out);
