/* Any field in words. Its row gives the unit, so a field that is added later needs nothing here. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/summary.h"

/* Every report rounds a number through this. `currency` follows an amount of money, and may be NULL. */
struct quantity unit_quantity(enum unit unit, double value, const char *currency);
/* Appends plain text for any value but a struct, a list of structs or tags. An unknown value reads "unknown". */
void value_append_words(struct buffer *out, struct value value, const char *currency);

bool run_state_is_failure(enum run_state state, int exit_code);
/* Gives "complete", "interrupted", "timed out" or "failed (3)". */
struct quantity run_state_words(enum run_state state, int exit_code, bool timed_out);

/* OLD */
/* "peak_gpu_memory_bytes" is "Peak GPU memory". */
void field_append_label(struct buffer *out, const char *key);
/* `summary` gives the currency of a cost. */
struct quantity field_quantity(const json_t *summary, const char *key, double value);
/* Plain text for a value of any type. Null is "unknown". */
void field_append_value(struct buffer *out, const json_t *summary, const char *key, const json_t *value);

/* These two take an object with the fields of a summary's run. */
bool field_run_failed(const json_t *run);
/* "complete", "interrupted", "timed out" or "failed (3)". */
struct quantity field_run_state(const json_t *run);
/* The command line, as a shell would read it back. */
void field_append_command(struct buffer *out, const json_t *summary);
