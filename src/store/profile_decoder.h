/* Reads the payloads of profile blocks. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

struct profile_decoder;

/* The slice's numbers are those of the profile's dictionary, and hold only during the call. Its times are on
 * the monotonic clock, and none is before `profile->origin`, the job's start. */
typedef void slice_visitor(void *context, const struct profile *profile, const struct profile_slice *slice);

/* It adds each slice to `profile`, whose times then count from `origin`. With NAN, the first slice's start stands
 * in, unless `profile->origin` is set by then. `visit` may be NULL. */
struct profile_decoder *profile_decoder_new(struct profile *profile, double origin, slice_visitor *visit,
                                            void *context);
/* Makes it leave out the slices that end after this monotonic time. */
void profile_decoder_end_at(struct profile_decoder *decoder, double time);
/* Leaves out the slices that lie mostly before the origin. */
void profile_decoder_skip_earlier(struct profile_decoder *decoder);
void profile_decoder_take(struct profile_decoder *decoder, const uint8_t *payload, size_t size);
/* First adds the last slice, if only some of its parts have come. */
void profile_decoder_free(struct profile_decoder *decoder);

/* Gives each slice of a recording to the visitor, in the order of time. */
int profile_replay(const char *path, slice_visitor *visit, void *context, struct error *err);
