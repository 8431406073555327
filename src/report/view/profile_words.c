#include "report/view/profile_words.h"

#include "analysis/profile/figures.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define SAMPLES_FOR_TWO_DIGITS 20

void profile_append_source(struct buffer *out, const char *file, int line)
{
    buffer_add(out, text_or(file, ""));
    if (file && line != NO_INTEGER)
        buffer_printf(out, ":%d", line);
}

void profile_append_callee(struct buffer *out, const struct summary_hotspot *hotspot)
{
    double share = hotspot->callee_seconds / hotspot->running_seconds;
    if (!hotspot->callee || !(share >= 0.25))
        return;
    /* Code that was compiled into the caller's own binary is not that binary's to the reader. */
    bool is_apart = !text_equal(hotspot->callee_library, hotspot->library);
    buffer_printf(out, "%s ", callee_share_words(share));
    if (text_equal(hotspot->callee_library, "importlib"))
        buffer_add(out, "imports");
    else
        profile_append_call(out, is_apart ? hotspot->callee_library : NULL, hotspot->callee);
}

void profile_append_target(struct buffer *out, const struct summary_wait *wait)
{
    if (!wait->target)
        return;
    bool is_folder = wait->many_targets && text_ends_with(wait->target, "/");
    buffer_printf(out, "%s%s%s", is_folder ? "files in " : "", wait->target,
                  wait->many_targets && !is_folder ? " and others" : "");
}

void profile_append_samples(struct buffer *out, const struct summary *summary, bool has_shares)
{
    const struct summary_profile *profile = &summary->profile;
    buffer_printf(out, "%s sample%s", format_whole(profile->samples, "", "unknown").text, PLURAL(profile->samples));
    if (profile_has_gap(summary))
        buffer_printf(out, " from only %s of the run", format_duration(profile->wall_seconds).text);
    double points = ceil(profile->margin_percent);
    if (has_shares)
        buffer_printf(out, "; shares are of running time, within %.0f point%s", points, PLURAL(points));
    if (profile->lost_seconds > 0)
        buffer_printf(out, "; damage lost %s", format_duration(profile->lost_seconds).text);
}

double profile_share(const struct summary_profile *profile, const struct summary_hotspot *hotspot)
{
    double step = profile->margin_percent <= 5 ? 1 : profile->margin_percent <= 15 ? 5 : 10;
    return step * round(100 * hotspot->running_seconds / profile->running_seconds / step);
}

double profile_wait_seconds(const struct summary_wait *wait)
{
    double step = pow(10, floor(log10(wait->seconds)) - (wait->samples >= SAMPLES_FOR_TWO_DIGITS));
    return step * round(wait->seconds / step);
}

struct quantity profile_wait_duration(const struct summary_wait *wait)
{
    double seconds = profile_wait_seconds(wait);
    struct quantity quantity = format_duration(seconds);
    if (seconds < 60)
        snprintf(quantity.text, sizeof(quantity.text), "%g s", seconds);
    return quantity;
}
