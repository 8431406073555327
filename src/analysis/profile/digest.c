#include "analysis/profile/digest.h"

#include "analysis/profile/functions.h"
#include "analysis/profile/idle.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* This is several times what a summary lists, since a row that is light on each node may be heavy on all together. */
#define ROWS_KEPT 100
/* Trimming takes time, so a join lets a table grow to this many rows first. */
#define ROWS_BEFORE_TRIMMING 2000
/* Each node's reason may name another program. */
#define ENOUGH_REASON_BYTES 1000

static void join_layer(struct summary_layer *layer, bool is_available, const char *reason, const char *fix)
{
    layer->available |= is_available;
    if (strlen(text_or(layer->reason, "")) > ENOUGH_REASON_BYTES)
        return;
    text_add_clauses(&layer->reason, reason);
    text_add_clauses(&layer->fix, fix);
}

/* This is one total, on its way into the digest. */
struct entry {
    struct profile_digest *digest;
    const struct meanings *meanings;
    struct stack_place place;
    const char *program; /* It is NULL for the user's own code, whose name says enough. */
    uint32_t line;
    double samples_per_second;
};

static void add_line(struct profile_row *row, uint32_t line, double seconds)
{
    if (line)
        tally_add(&row->lines, (struct tally_item){line, .seconds = seconds});
}

static void add_hotspot(const struct entry *entry, double seconds)
{
    const struct profile_dictionary *dictionary = entry->meanings->dictionary;
    struct profile_row *row = row_of_frame(&entry->digest->hotspots, entry->meanings, entry->place.frame,
                                           (struct row_key){.program = entry->program});
    row->times.running += seconds;
    add_line(row, entry->line, seconds);
    if (!entry->place.callee)
        return;
    struct tally_item callee = {entry->line, frame_function_name(dictionary, entry->place.callee),
                                library_of(frame_names(dictionary, entry->place.callee)), seconds};
    *ARRAY_PUSH(row->callees) = callee;
}

static void add_wait(const struct entry *entry, struct row_key key, const char *target, double seconds)
{
    /* These two can strike at any line. */
    key.line = key.is_queued || key.kind == WAIT_GIL ? 0 : entry->line;
    key.program = entry->program;
    struct profile_row *row = row_of_frame(&entry->digest->waits, entry->meanings, entry->place.frame, key);
    row_times_add(&row->times, (struct row_times){.waiting = seconds, .idle = key.is_idle ? seconds : 0});
    add_line(row, entry->line, seconds);
    *ARRAY_PUSH(row->targets) = (struct tally_item){
        .name = *target ? xstrdup(target) : NULL, .seconds = seconds, .samples = seconds * entry->samples_per_second};
}

/* Returns how the total's time divides. */
static struct row_times add_total(struct profile_digest *digest, const struct idleness *idleness,
                                  const struct profile_total *total)
{
    const struct profile_dictionary *dictionary = &idleness->profile->dictionary;
    struct stack_place place = meanings_place(idleness->meanings, profile_activity(dictionary, total->activity)->stack);
    const char *program = profile_text(dictionary, profile_thread(dictionary, total->thread)->program);
    struct entry entry = {digest,
                          idleness->meanings,
                          place,
                          origin_is_own(place.origin) ? NULL : program,
                          profile_frame(dictionary, place.frame)->line,
                          (double)total->samples / total->seconds};
    struct activity_wait wait = meanings_wait(idleness->meanings, total->activity);
    double queued = fmin(fmax(total->queued_seconds, 0), total->seconds), rest = total->seconds - queued;
    digest->samples += (double)total->samples;
    digest->queued_seconds += queued;
    if (queued > 0)
        add_wait(&entry, (struct row_key){.kind = WAIT_OTHER, .is_queued = true}, TARGET_FREE_CPU, queued);
    if (wait.kind != WAIT_NONE) {
        bool is_idle = wait_is_idle(idleness, total, wait);
        add_wait(&entry, (struct row_key){.kind = wait.kind, .is_idle = is_idle}, wait.target, rest);
        return (struct row_times){.waiting = total->seconds, .idle = is_idle ? rest : 0};
    }
    add_hotspot(&entry, rest);
    digest->running_samples += (double)total->samples;
    digest->running_squares += rest * rest / (double)total->samples;
    return (struct row_times){rest, queued, .self = rest};
}

static void add_profile(struct profile_digest *digest, const struct profile *profile)
{
    struct meanings meanings;
    struct idleness idleness;
    meanings_make(&meanings, &profile->dictionary);
    idleness_make(&idleness, profile, &meanings);
    struct row_times *by_stack = xcalloc((size_t)item_set_size(&profile->dictionary.stacks) + 1, sizeof(*by_stack));
    ARRAY_EACH (total, profile->totals) {
        if (!total->samples || !(total->seconds > 0))
            continue;
        struct row_times times = add_total(digest, &idleness, total);
        row_times_add(&digest->times, times);
        row_times_add(&by_stack[profile_activity(&profile->dictionary, total->activity)->stack], times);
    }
    functions_sum(&digest->functions, &meanings, by_stack);
    free(by_stack);
    idleness_free(&idleness);
    meanings_free(&meanings);
    profile_rows_trim(&digest->functions, ROWS_KEPT);
    profile_rows_trim(&digest->hotspots, ROWS_KEPT);
    profile_rows_trim(&digest->waits, ROWS_KEPT);
}

void profile_digest_of_node(struct profile_digest *digest, const struct node *node)
{
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++) {
        const struct profile_layer_record *record =
            RECORD_GET(&node->records, profile_layer, profile_layer_name(layer));
        join_layer(&digest->layers[layer], record->available, record->reason, record->fix);
    }
    digest->ticks = (double)node->profile.ticks;
    digest->wall_seconds = node->profile.seconds;
    digest->lost_seconds = node->profile.lost_seconds;
    if (node->profile.totals.count)
        add_profile(digest, &node->profile);
}

static void join_rows(struct profile_rows *rows, const struct profile_rows *more)
{
    profile_rows_join(rows, more);
    if (rows->all.count > ROWS_BEFORE_TRIMMING)
        profile_rows_trim(rows, 2 * (size_t)ROWS_KEPT);
}

void profile_digest_join(struct profile_digest *digest, const struct profile_digest *more, enum profile_order order)
{
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
        join_layer(&digest->layers[layer], more->layers[layer].available, more->layers[layer].reason,
                   more->layers[layer].fix);
    digest->wall_seconds = order == PROFILES_IN_TURN ? digest->wall_seconds + more->wall_seconds
                                                     : fmax(digest->wall_seconds, more->wall_seconds);
    digest->ticks += more->ticks;
    digest->samples += more->samples;
    digest->running_samples += more->running_samples;
    digest->running_squares += more->running_squares;
    digest->queued_seconds += more->queued_seconds;
    digest->lost_seconds += more->lost_seconds;
    row_times_add(&digest->times, more->times);
    join_rows(&digest->functions, &more->functions);
    join_rows(&digest->hotspots, &more->hotspots);
    join_rows(&digest->waits, &more->waits);
}

void profile_digest_free(struct profile_digest *digest)
{
    for (enum profile_layer layer = 0; layer < LAYER_UNKNOWN; layer++)
        summary_layer_free(&digest->layers[layer]);
    profile_rows_free(&digest->functions);
    profile_rows_free(&digest->hotspots);
    profile_rows_free(&digest->waits);
}
