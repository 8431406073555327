#include "report/compare/code.h"

#include "analysis/compare/code_changes.h"
#include "analysis/profile/naming.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "report/view/profile_words.h"

#define MOST_ROWS 10
/* A time is plainly that of several threads from this many times the run's own. */
#define SEVERAL_THREADS 1.2

static void append_place(struct buffer *out, const struct code_change *change)
{
    if (!change->function) {
        buffer_add(out, text_or(change->program, "the job"));
        return;
    }
    profile_append_call(out, change->own && *change->function != '[' ? NULL : change->library, change->function);
    if (!change->file)
        return;
    buffer_add(out, " (");
    profile_append_source(out, text_basename(change->file), change->line);
    buffer_add(out, ")");
}

static char *label_of(const struct code_change *change)
{
    static const char *const own_words[WAIT_OTHER + 1] = {
        [WAIT_NONE] = "running", [WAIT_SLEEP] = "asleep", [WAIT_SPIN] = "spinning", [WAIT_OTHER] = "blocked"};
    struct buffer label = {0};
    append_place(&label, change);
    if (own_words[change->kind])
        buffer_printf(&label, ", %s", own_words[change->kind]);
    else
        buffer_printf(&label, ", waiting for %s", wait_kind_choices()->items[change->kind].label);
    text_make_printable(label.data);
    return buffer_take(&label);
}

/* Samples give no more than two digits. */
static double two_digits(double seconds)
{
    double step = pow(10, floor(log10(fabs(seconds))) - 1);
    return step * round(seconds / step);
}

static struct quantity time_words(double seconds, double largest)
{
    return format_beside(SCALE_TIME, two_digits(seconds), two_digits(largest));
}

static char *side_of(const struct compared_time *time, double largest)
{
    if (!isnan(time->seconds))
        return xstrdup(time_words(time->seconds, largest).text);
    double step = pow(10, floor(log10(time->under_seconds)));
    double bound = fmax(step * ceil(time->under_seconds / step), largest / 1000);
    return xformat("under %s", time_words(bound, largest).text);
}

static bool sums_threads(const struct code_change *change)
{
    return change->kind == WAIT_GIL ||
           fmax(change->baseline.mean_threads, change->candidate.mean_threads) >= SEVERAL_THREADS;
}

static char *remarks_of(const struct code_change *change)
{
    struct buffer text = {0};
    /* Which thread held a lock is chance. */
    if (change->kind != WAIT_GIL && change->kind != WAIT_LOCK)
        profile_append_target(&text, &(struct summary_wait){.target = change->target, change->many_targets});
    if (sums_threads(change))
        buffer_printf(&text, "%ssummed", text.size ? ", " : "");
    return buffer_take(&text);
}

static void add_row(struct view_section *section, const struct code_change *change, double largest)
{
    bool grew = change->change_seconds > 0;
    *ARRAY_PUSH(section->rows) = (struct view_row){
        {label_of(change), side_of(&change->baseline, largest), side_of(&change->candidate, largest),
         xformat("%c%s", grew ? '+' : '-', time_words(fabs(change->change_seconds), largest).text), remarks_of(change)},
        grew ? "warning" : "good"};
}

void view_add_code(struct view_section *section, const struct comparison *comparison)
{
    const struct compared_profile *profile = &comparison->profile;
    /* Nobody looks for code in two logs. */
    if (profile->reason && !(comparison->baseline.source && comparison->candidate.source))
        *ARRAY_PUSH(section->paragraphs) = xformat("They cannot be compared, since %s.", profile->reason);
    if (profile->reason)
        return;
    ARRAY(struct code_change) changes = {0};
    ARRAY_EACH (change, profile->functions)
        *ARRAY_PUSH(changes) = *change;
    ARRAY_EACH (change, profile->waits)
        *ARRAY_PUSH(changes) = *change;
    ARRAY_SORT_STABLY(changes, code_changes_order);
    size_t shown = changes.count < MOST_ROWS ? changes.count : MOST_ROWS;
    double largest = 0;
    bool has_sums = false;
    for (size_t i = 0; i < shown; i++) {
        largest = fmax(largest, fmax(changes.items[i].baseline.seconds, changes.items[i].candidate.seconds));
        has_sums |= sums_threads(&changes.items[i]);
    }
    for (size_t i = 0; i < shown; i++)
        add_row(section, &changes.items[i], largest);
    if (!shown)
        name_list_add(&section->paragraphs, "None changed by more than the noise.");
    if (changes.count > shown)
        *ARRAY_PUSH(section->paragraphs) = xformat("%zu more are in the JSON.", changes.count - shown);
    if (has_sums)
        name_list_add(
            &section->paragraphs,
            "A summed time adds up threads that ran or waited at once, so the job's own time changes by less.");
    name_list_extend(&section->paragraphs, &profile->notes);
    free(changes.items);
}
