/* Shows the profile in a few lines: the hottest functions, the longest waits, and what they rest on. */
#include "analysis/profile/figures.h"
#include "analysis/rules/finding.h"
#include "base/text.h"
#include "report/view/headlines/headlines.h"
#include "report/view/profile_choice.h"
#include "report/view/profile_words.h"

#include <math.h>

#define MAX_LINES_OF_KIND 3
#define LEAST_PERCENT 5
/* A hotspot with this share stays even where the report outgrows its screen. */
#define LARGE_PERCENT 20
#define MOST_OF_RUN 0.75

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

/* Returns the first finding if it blames this function, or without one of the user's own this program. */
static const struct summary_finding *first_finding_about(const struct summary *summary, bool is_own,
                                                         const char *function, const char *file, const char *program)
{
    const struct summary_finding *first = summary->findings.items;
    if (!summary->findings.count || !first->code.count || !rule_of(first)->is_about_code)
        return NULL;
    const struct summary_code *code = first->code.items;
    bool is_same = is_own ? text_equal(code->function, function) && text_equal(code->file, file)
                          : text_equal(code->program, program);
    return code->own == is_own && is_same ? first : NULL;
}

/* A program's functions say more than the finding that names the program. */
static bool hotspot_was_told(const struct summary *summary, const struct summary_hotspot *hotspot)
{
    const struct summary_finding *first =
        first_finding_about(summary, hotspot->own, hotspot->function, hotspot->file, hotspot->program);
    return first && hotspot->own && (!first->wait.exists || first->wait.kind == WAIT_GIL);
}

static bool wait_was_told(const struct summary *summary, const struct summary_wait *wait)
{
    enum rule_id leading = summary->findings.count ? rule_of(summary->findings.items)->id : RULE_UNKNOWN;
    if (wait_is_for_free_cpu(wait))
        return leading == RULE_CPU_CONTENDED || leading == RULE_CPU_OVERSUBSCRIBED ||
               leading == RULE_CPU_QUOTA_THROTTLED;
    const struct summary_finding *first =
        first_finding_about(summary, wait->own, wait->function, wait->file, wait->program);
    return first && first->wait.exists && first->wait.kind == wait->kind &&
           (wait->kind == WAIT_GIL || !wait->own || first->code.items->line == wait->line);
}

/* A thread that spends the run on a lock that nobody holds, while others work, only waits for their results. Each time
 * that a result wakes it, it waits for the GIL too. */
static bool awaits_workers(const struct summary *summary, const struct summary_wait *wait)
{
    double ranks = fmax((double)summary->ranks.count, 1), for_lock = 0, for_gil = 0;
    ARRAY_EACH (other, summary->profile.waits) {
        if (other->idle || !text_equal(other->function, wait->function) || !text_equal(other->file, wait->file))
            continue;
        for_lock += other->kind == WAIT_LOCK && !other->target ? other->seconds : 0;
        for_gil += other->kind == WAIT_GIL ? other->seconds : 0;
    }
    return (wait->kind == WAIT_GIL || (wait->kind == WAIT_LOCK && !wait->target)) && for_lock > for_gil &&
           for_lock + for_gil >= MOST_OF_RUN * ranks * summary->run.wall_seconds.value &&
           summary->job.mean_cores.value >= MOST_OF_RUN * ranks && !summary_finding_of(summary, RULE_LOCK_CONTENDED);
}

void headlines_make_profile(struct headlines *lines, const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    struct profile_choice choice = profile_choose(summary, MAX_LINES_OF_KIND, LEAST_PERCENT);
    *lines = (struct headlines){0};
    const char *label = "Hottest";
    for (size_t i = 0; i < choice.hotspot_count; i++) {
        if (hotspot_was_told(summary, &choice.hotspots[i])) {
            label = lines->count ? label : "Also hot";
            continue;
        }
        double percent = profile_share(profile, &choice.hotspots[i]);
        enum drop_order order = !i || percent >= LARGE_PERCENT ? DROP_PROFILE : DROP_FURTHER_PROFILE;
        if (order == DROP_FURTHER_PROFILE && text_equal(choice.hotspots[i].library, "importlib"))
            order = DROP_ALWAYS;
        append_hotspot(&headlines_add(lines, label, order)->text, &choice.hotspots[i], percent);
    }
    bool has_shares = lines->count;
    for (size_t i = 0; i < choice.wait_count; i++) {
        if (wait_was_told(summary, &choice.waits[i]))
            continue;
        enum drop_order order = awaits_workers(summary, &choice.waits[i])            ? DROP_ALWAYS
                                : choice.waits[i].seconds >= choice.waits[0].seconds ? DROP_PROFILE
                                                                                     : DROP_FURTHER_PROFILE;
        append_wait(&headlines_add(lines, "Waits", order)->text, &choice.waits[i]);
    }
    ARRAY_EACH (line, *lines)
        line->is_of_code = true;
    if (choice.hotspot_count || choice.wait_count) {
        /* The bare number of samples qualifies nothing, and a short job's verdict says that there are too few. */
        bool lacks_samples = choice.lacks_samples && summary->run.wall_seconds.value >= SHORTEST_JUDGED_SECONDS;
        bool is_notable = has_shares || lacks_samples || profile_has_gap(summary) || profile->lost_seconds > 0;
        struct buffer *samples = &headlines_add(lines, "Profile", is_notable ? DROP_PROFILE : DROP_ALWAYS)->text;
        profile_append_samples(samples, summary, has_shares);
        if (choice.lacks_samples)
            buffer_add(samples, ", too few to name the hottest functions");
    }
    struct buffer lack = {0};
    profile_append_costly_layer(&lack, profile);
    if (lack.size)
        headlines_add(lines, "Profile", DROP_PROFILE)->text = lack;
}
