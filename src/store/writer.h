/* Appends to a recording. A write that fails loses nothing at first: the blocks wait in memory, up to a bound. */
#pragma once

#include "base/buffer.h"
#include "model/readings.h"

#include <stdbool.h>

struct writer;

/* `fd` is open for appending, and stays the caller's. With -1, everything stays in memory. */
struct writer *writer_new(int fd);
void writer_free(struct writer *writer);

/* Leaves `records` empty. */
void writer_take_records(struct writer *writer, struct records *records);
/* Takes the fresh values and the records, and settles them. Readings that come between samples have `is_sample` off.
 * Every call must be given the same `readings`. */
void writer_add_readings(struct writer *writer, struct readings *readings, double monotonic, bool is_sample);

/* The block goes out with the next flush. */
void writer_add_profile(struct writer *writer, const uint8_t *payload, size_t size);

/* Returns the time of the oldest frame that is not flushed, or INFINITY. */
double writer_oldest_frame(const struct writer *writer);
void writer_flush(struct writer *writer, double monotonic);
/* Returns the errno of the first write that failed, or 0. */
int writer_error(const struct writer *writer);
/* Call this once the descriptor has room again, if nothing was dropped meanwhile. */
void writer_forget_error(struct writer *writer);
/* Returns what belongs at the end of the file, but could not be written. */
const struct buffer *writer_unwritten(const struct writer *writer);
