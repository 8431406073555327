#include "report/view/profile_choice.h"

#include "analysis/profile/figures.h"
#include "base/sort.h"
#include "base/text.h"

#include <string.h>

/* With a wider margin, not even the order of the hotspots can be trusted. */
#define WIDEST_MARGIN_PERCENT 25
#define FEWEST_SAMPLES_OF_ROW 4
/* A layer has cost the job something if this share of its time lacks what the layer gives. */
#define COSTLY_SHARE 0.2

struct candidate {
    const void *row;
    double seconds;
    bool is_own;
};

struct candidates {
    struct candidate *items;
    size_t count, capacity;
};

static int heaviest_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct candidate *)a)->seconds, ((const struct candidate *)b)->seconds);
}

static int own_first(const void *a, const void *b)
{
    return ((const struct candidate *)b)->is_own - ((const struct candidate *)a)->is_own;
}

/* Keeps the heaviest, and among them at least one row of the user's own. */
static void keep_best(struct candidates *rows, size_t most)
{
    ARRAY_SORT_STABLY(*rows, heaviest_first);
    size_t first_own = 0;
    while (first_own < rows->count && !rows->items[first_own].is_own)
        first_own++;
    if (first_own >= most && first_own < rows->count)
        rows->items[most - 1] = rows->items[first_own];
    rows->count = rows->count < most ? rows->count : most;
    ARRAY_SORT_STABLY(*rows, own_first);
}

static void choose_hotspots(struct profile_choice *choice, const struct summary_profile *profile, size_t most,
                            double least_percent)
{
    struct candidates rows = {0};
    bool has_names = false;
    ARRAY_EACH (hotspot, profile->hotspots) {
        double share = hotspot->running_seconds / profile->running_seconds;
        if (!(100 * share >= fmax(least_percent, profile->margin_percent / 2) && share <= 1))
            continue;
        *ARRAY_PUSH(rows) = (struct candidate){hotspot, hotspot->running_seconds, hotspot->own};
        has_names |= hotspot->function != NULL;
    }
    keep_best(&rows, most);
    choice->lacks_samples = profile->margin_percent > WIDEST_MARGIN_PERCENT &&
                            profile->running_seconds > COSTLY_SHARE * profile->wall_seconds;
    /* Without a function, the rows would only repeat the list of programs. */
    if (has_names && profile->margin_percent <= WIDEST_MARGIN_PERCENT)
        ARRAY_EACH (row, rows)
            choice->hotspots[choice->hotspot_count++] = *(const struct summary_hotspot *)row->row;
    free(rows.items);
}

static void choose_waits(struct profile_choice *choice, const struct summary *summary, size_t most,
                         double least_percent)
{
    const struct summary_profile *profile = &summary->profile;
    double least = least_percent / 100 * profile->wall_seconds * fmax((double)summary->ranks.count, 1);
    struct candidates rows = {0};
    ARRAY_EACH (wait, profile->waits) {
        bool says_something = wait->kind != WAIT_NONE && (wait->kind != WAIT_OTHER || wait->target || wait->own);
        if (says_something && !wait->idle && !wait_is_for_free_cpu(wait) && wait->seconds > least &&
            wait->samples >= FEWEST_SAMPLES_OF_ROW)
            *ARRAY_PUSH(rows) = (struct candidate){wait, wait->seconds, wait->own};
    }
    /* Where a thread was when it lost its CPU is chance, so these waits are shown as one. */
    double runnable = profile->running_seconds + profile->queued_seconds;
    struct summary_wait queued = {WAIT_OTHER, (char *)TARGET_FREE_CPU, .seconds = profile->queued_seconds,
                                  .samples = profile->running_samples * profile->queued_seconds / runnable,
                                  .line = NO_INTEGER};
    if (queued.seconds > fmax(least, least_percent / 100 * runnable) && queued.samples >= FEWEST_SAMPLES_OF_ROW)
        *ARRAY_PUSH(rows) = (struct candidate){&queued, queued.seconds};
    keep_best(&rows, most);
    ARRAY_EACH (row, rows)
        choice->waits[choice->wait_count++] = *(const struct summary_wait *)row->row;
    free(rows.items);
}

struct profile_choice profile_choose(const struct summary *summary, size_t most, double least_percent)
{
    struct profile_choice choice = {0};
    if (summary->profile.samples >= FEWEST_SAMPLES) {
        choose_hotspots(&choice, &summary->profile, most, least_percent);
        choose_waits(&choice, summary, most, least_percent);
    }
    return choice;
}

void profile_append_costly_layer(struct buffer *out, const struct summary_profile *profile)
{
    double unnamed = 0, untargeted = 0;
    ARRAY_EACH (hotspot, profile->hotspots)
        unnamed += hotspot->function ? 0 : hotspot->running_seconds;
    ARRAY_EACH (wait, profile->waits)
        untargeted += wait->idle || wait->target || wait->kind == WAIT_SLEEP ? 0 : wait->seconds;
    const struct summary_layers *layers = &profile->layers;
    double least = COSTLY_SHARE * (profile->running_seconds + profile->waiting_seconds - profile->idle_seconds -
                                   profile->queued_seconds);
    const struct {
        const struct summary_layer *layer;
        const char *results;
        bool is_missed;
    } costs[] = {
        {&layers->python, "Python stacks", !layers->python.available || unnamed > least},
        {&layers->native, "native stacks", unnamed > least},
        {&layers->waits, "targets", untargeted > least},
    };
    for (size_t i = 0; i < COUNT_OF(costs) && profile->samples >= FEWEST_SAMPLES; i++) {
        const struct summary_layer *layer = costs[i].layer;
        if (!costs[i].is_missed || !layer_was_hindered(layer))
            continue;
        if (!strstr(layer->reason, costs[i].results))
            buffer_printf(out, "%s %s%s: ", layer->available ? "some" : "no", costs[i].results,
                          layer->available ? " are missing" : "");
        buffer_printf(out, "%s%s%s", layer->reason, layer->fix ? "; " : "", text_or(layer->fix, ""));
        return;
    }
}
