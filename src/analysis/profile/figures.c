#include "analysis/profile/figures.h"

#include "base/sort.h"
#include "base/text.h"
#include "model/names.h"

#define TARGETS_LISTED_APART 3
#define NOTABLE_GAP_SHARE 0.2
#define NOTABLE_GAP_SECONDS 2

static void set_layer(struct summary_layer *layer, const struct summary_layer *recorded, const char *reason_if_unused)
{
    summary_layer_copy(layer, recorded);
    if (!layer->available && !layer->reason)
        text_set(&layer->reason, reason_if_unused);
}

static void set_layers(struct summary *summary, const struct summary_layer *recorded)
{
    struct summary_layers *layers = &summary->profile.layers;
    bool has_only_waits = text_equal(summary->run.settings.of[SETTING_PROFILE].text, "waits");
    set_layer(&layers->waits, &recorded[LAYER_WAITS], REASON_NOT_SEEN);
    set_layer(&layers->python, &recorded[LAYER_PYTHON], has_only_waits ? REASON_ONLY_WAITS : REASON_NO_PYTHON);
    set_layer(&layers->native, &recorded[LAYER_NATIVE], has_only_waits ? REASON_ONLY_WAITS : REASON_NOT_SEEN);
}

/* Samples of unequal weight are worth fewer equal ones. Threads may move in step, so a tick is worth at most one. */
static double margin_of(const struct profile_digest *digest)
{
    if (!(digest->times.running > 0))
        return NAN;
    double worth = fmin(digest->times.running * digest->times.running / digest->running_squares, digest->ticks);
    return MARGIN_OF_ONE_SAMPLE / sqrt(fmax(worth, 1));
}

static int hottest_line(const struct profile_row *row)
{
    return row->lines.count ? integer_of(row->lines.items[0].line) : NO_INTEGER;
}

static void list_function(struct summary_profile *profile, struct profile_row *row)
{
    struct summary_function function = {
        .function = text_duplicate(row->key.function),
        .file = text_duplicate(row->key.file),
        .line = hottest_line(row),
        .library = text_duplicate(row->key.library),
        .language = row->key.language,
        .own = row->key.is_own,
        .running_seconds = row->times.running,
        .self_running_seconds = row->times.self,
        .waiting_seconds = row->times.waiting,
        .idle_seconds = row->times.idle,
    };
    *ARRAY_PUSH(profile->functions) = function;
}

static void list_hotspot(struct summary_profile *profile, struct profile_row *row)
{
    struct summary_hotspot *hotspot = summary_hotspot_init(ARRAY_PUSH(profile->hotspots));
    text_set(&hotspot->function, row->key.function);
    text_set(&hotspot->file, row->key.file);
    text_set(&hotspot->library, row->key.library);
    text_set(&hotspot->program, row->key.program);
    hotspot->line = hottest_line(row);
    hotspot->own = row->key.is_own;
    hotspot->running_seconds = row->times.running;
    ARRAY_EACH (callee, row->callees) {
        if (integer_of(callee->line) != integer_or(hotspot->line, 0))
            continue;
        text_set(&hotspot->callee, callee->name);
        text_set(&hotspot->callee_library, callee->library);
        hotspot->callee_seconds = callee->seconds;
        break;
    }
}

/* Which thread held a lock is mostly chance, and a row for each would hide how long the line waited. */
static bool waits_for_threads(const struct profile_row *row)
{
    ARRAY_EACH (target, row->targets)
        if (row->key.kind == WAIT_LOCK && text_starts_with(text_or(target->name, ""), TARGET_THREAD))
            return true;
    return row->key.kind == WAIT_GIL;
}

static void list_waits(struct summary_profile *profile, struct profile_row *row)
{
    tally_settle_targets(&row->targets, waits_for_threads(row) ? 1 : TARGETS_LISTED_APART);
    ARRAY_EACH (target, row->targets) {
        struct summary_wait wait = {
            .kind = row->key.kind,
            .target = text_duplicate(target->name),
            .many_targets = target->is_many,
            .seconds = target->seconds,
            .samples = round(target->samples),
            .function = text_duplicate(row->key.function),
            .file = text_duplicate(row->key.file),
            .line = hottest_line(row),
            .own = row->key.is_own,
            .program = text_duplicate(row->key.program),
            .idle = row->key.is_idle,
        };
        *ARRAY_PUSH(profile->waits) = wait;
    }
}

static void list_rows(struct summary_profile *profile, const struct profile_rows *all,
                      void (*list)(struct summary_profile *, struct profile_row *))
{
    struct profile_rows rows = {0};
    profile_rows_join(&rows, all);
    profile_rows_trim(&rows, ROWS_LISTED);
    ARRAY_EACH (row, rows.all)
        list(profile, row);
    profile_rows_free(&rows);
}

static int heaviest_function_first(const void *a, const void *b)
{
    const struct summary_function *left = a, *right = b;
    return -compare_numbers(left->running_seconds + left->waiting_seconds - left->idle_seconds,
                            right->running_seconds + right->waiting_seconds - right->idle_seconds);
}

static int hottest_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_hotspot *)a)->running_seconds,
                            ((const struct summary_hotspot *)b)->running_seconds);
}

static int longest_first(const void *a, const void *b)
{
    return -compare_numbers(((const struct summary_wait *)a)->seconds, ((const struct summary_wait *)b)->seconds);
}

void profile_figures_set(struct summary *summary, const struct profile_digest *digest)
{
    struct summary_profile *profile = &summary->profile;
    summary_profile_free(profile);
    profile->exists = digest->samples > 0;
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
        profile->exists |= digest->layers[layer].reason != NULL;
    if (!profile->exists)
        return;
    set_layers(summary, digest->layers);
    profile->samples = digest->samples;
    profile->running_samples = digest->running_samples;
    profile->margin_percent = margin_of(digest);
    profile->wall_seconds = digest->wall_seconds;
    profile->running_seconds = digest->times.running;
    profile->waiting_seconds = digest->times.waiting;
    profile->idle_seconds = digest->times.idle;
    profile->queued_seconds = digest->queued_seconds;
    profile->lost_seconds = digest->lost_seconds;
    list_rows(profile, &digest->functions, list_function);
    list_rows(profile, &digest->hotspots, list_hotspot);
    list_rows(profile, &digest->waits, list_waits);
    object_round(summary_profile_type(), profile);
    ARRAY_SORT_STABLY(profile->functions, heaviest_function_first);
    ARRAY_SORT_STABLY(profile->hotspots, hottest_first);
    ARRAY_SORT_STABLY(profile->waits, longest_first);
}

bool layer_was_hindered(const struct summary_layer *layer)
{
    static const char *const harmless[] = {REASON_NO_PYTHON, REASON_NOT_SEEN, REASON_ONLY_WAITS, NULL};
    return layer->reason && !text_is_one_of(layer->reason, harmless);
}

bool wait_is_for_free_cpu(const struct summary_wait *wait)
{
    return wait->kind == WAIT_OTHER && text_equal(wait->target, TARGET_FREE_CPU);
}

bool profile_has_gap(const struct summary *summary)
{
    double wall_seconds = summary->run.wall_seconds.value;
    return wall_seconds - summary->profile.wall_seconds > fmax(NOTABLE_GAP_SHARE * wall_seconds, NOTABLE_GAP_SECONDS);
}

bool wait_has_telling_function(const struct summary_wait *wait)
{
    return wait->function && (wait->own || text_ends_with(text_or(wait->file, ""), ".py"));
}
