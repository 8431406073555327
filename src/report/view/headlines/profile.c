/* Shows the profile in a few lines: the hottest functions, the longest waits, and what they rest on. */
#include "base/text.h"
#include "report/view/headlines/headlines.h"
#include "report/view/profile_choice.h"
#include "report/view/profile_words.h"

#define MAX_LINES_OF_KIND 3
#define LEAST_PERCENT 5
/* A hotspot with this share stays even where the report outgrows its screen. */
#define LARGE_PERCENT 20

static void append_source(struct buffer *out, const char *file, int line)
{
    buffer_add(out, " (");
    profile_append_source(out, text_basename(file), line);
    buffer_add(out, ")");
}

static void append_hotspot(struct buffer *out, const struct summary_hotspot *hotspot, double percent)
{
    const char *program = text_or(hotspot->program, "?");
    bool is_named = hotspot->function && *hotspot->function != '[';
    bool is_of_program = hotspot->library && text_starts_with(hotspot->library, program);
    if (!hotspot->function)
        buffer_printf(out, "%s (no stack)", program);
    else
        profile_append_call(out, is_named && (hotspot->own || is_of_program) ? NULL : hotspot->library,
                            hotspot->function);
    if (hotspot->file)
        append_source(out, hotspot->file, hotspot->line);
    else if (is_named || (hotspot->function && !hotspot->own && !is_of_program))
        buffer_printf(out, " (%s)", hotspot->own ? text_or(hotspot->library, "?") : program);
    buffer_printf(out, " %.0f%%", percent);
    struct buffer callee = {0};
    profile_append_callee(&callee, hotspot);
    if (callee.size)
        buffer_printf(out, ", %s", callee.data);
    buffer_free(&callee);
}

static void append_what_for(struct buffer *out, const struct summary_wait *wait)
{
    static const struct phrase {
        const char *alone, *before_target, *after_target;
    } phrases[] = {
        [WAIT_GIL] = {"for the GIL", "for the GIL, held by ", ""},
        [WAIT_SLEEP] = {"asleep", "asleep (", ")"},
        [WAIT_SPIN] = {"spinning", "spinning (", ")"},
        [WAIT_OTHER] = {"blocked", "for ", ""},
    };
    const struct phrase *phrase = &phrases[wait->kind];
    if (phrase->alone)
        buffer_add(out, wait->target ? phrase->before_target : phrase->alone);
    else
        buffer_printf(out, "for %s%s", wait_kind_choices()->items[wait->kind].label, wait->target ? " (" : "");
    profile_append_target(out, wait);
    buffer_add(out, wait->target ? text_or(phrase->after_target, ")") : "");
}

static void append_wait(struct buffer *out, const struct summary_wait *wait)
{
    buffer_printf(out, "%s ", profile_wait_duration(wait).text);
    append_what_for(out, wait);
    /* In another's program, a function such as "read" adds nothing to the kind of wait. */
    bool has_function = wait->function && (wait->own || text_ends_with(text_or(wait->file, ""), ".py"));
    if (!has_function) {
        if (wait->program)
            buffer_printf(out, ", in %s", wait->program);
        return;
    }
    buffer_add(out, ", in ");
    profile_append_function(out, wait->function);
    if (wait->file)
        append_source(out, wait->file, wait->line);
}

void headlines_make_profile(struct headlines *lines, const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    struct profile_choice choice = profile_choose(summary, MAX_LINES_OF_KIND, LEAST_PERCENT);
    *lines = (struct headlines){0};
    for (size_t i = 0; i < choice.hotspot_count; i++) {
        double percent = profile_share(profile, &choice.hotspots[i]);
        enum drop_order order = !i || percent >= LARGE_PERCENT ? DROP_PROFILE : DROP_FURTHER_PROFILE;
        append_hotspot(&headlines_add(lines, "Hottest", order)->text, &choice.hotspots[i], percent);
    }
    for (size_t i = 0; i < choice.wait_count; i++) {
        enum drop_order order =
            choice.waits[i].seconds >= choice.waits[0].seconds ? DROP_PROFILE : DROP_FURTHER_PROFILE;
        append_wait(&headlines_add(lines, "Waits", order)->text, &choice.waits[i]);
    }
    if (lines->count) {
        struct buffer *samples = &headlines_add(lines, "Profile", DROP_PROFILE)->text;
        profile_append_samples(samples, summary, choice.hotspot_count);
        if (choice.lacks_samples)
            buffer_add(samples, ", too few to name the hottest functions");
    }
    struct buffer lack = {0};
    profile_append_costly_layer(&lack, profile);
    if (lack.size)
        headlines_add(lines, "Profile", DROP_PROFILE)->text = lack;
}
