/* Any field of a summary in words. Its key tells the unit, so fields that are added later need nothing here. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"

#include <jansson.h>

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
