/* Gives the words for a profile's rows, which its lines and its tables share. None claims more than the samples allow.
 */
#pragma once

#include "analysis/profile/naming.h"
#include "base/units.h"
#include "model/summary.h"

/* Appends "train.py:41", or as much of it as is known. */
void profile_append_source(struct buffer *out, const char *file, int line);
/* Appends "in torch's conv2d", "mostly in" or "partly in" it, or nothing if the callee took little of the time. */
void profile_append_callee(struct buffer *out, const struct summary_hotspot *hotspot);
/* Appends the target, with a sign that there were more where there were. */
void profile_append_target(struct buffer *out, const struct summary_wait *wait);
/* Appends the number of samples, what they miss, and how far the shares can be trusted if any are shown. */
void profile_append_samples(struct buffer *out, const struct summary *summary, bool has_shares);

/* Returns a hotspot's share of the running time in percent, rounded to a step that suits the margin. */
double profile_share(const struct summary_profile *profile, const struct summary_hotspot *hotspot);
/* Both give a wait's time with no more digits than its samples allow. */
double profile_wait_seconds(const struct summary_wait *wait);
struct quantity profile_wait_duration(const struct summary_wait *wait);
