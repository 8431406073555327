/* Pruning copies a profile, and leaves out the light entries on the way. */
#include "model/profile.h"
#include "model/profile_weights.h"

/* An entry of any table takes about this much, so a full profile has about 20 MB. */
#define ENTRY_BYTES 128
#define MAX_ENTRIES 163840
/* Pruning goes this far, so that it is rare. */
#define PRUNED_ENTRIES (MAX_ENTRIES / 2)
#define MOST_HEAVY_ITEMS (MAX_ENTRIES / 8)
#define MOST_LIVING_THREADS 32768

#define ENDED_THREADS "ended threads"
#define OTHER_PROGRAMS "other programs"

struct copier {
    const struct profile_dictionary *from;
    struct profile_dictionary *into;
    struct profile_weights weights;
    /* These give the new number for an old one, once it is known. */
    profile_id *frames, *stacks, *threads, *activities;
};

static bool is_light(const struct copier *copier, const double *weights, profile_id id)
{
    return weights[id] <= copier->weights.lightest;
}

static profile_id copy_text(struct copier *copier, profile_id id)
{
    return profile_add_text(copier->into, profile_text(copier->from, id));
}

static profile_id copy_frame(struct copier *copier, profile_id id)
{
    if (id && !copier->frames[id]) {
        struct profile_frame frame = *profile_frame(copier->from, id);
        frame.function = copy_text(copier, frame.function);
        frame.file = copy_text(copier, frame.file);
        frame.module = copy_text(copier, frame.module);
        copier->frames[id] = profile_add_frame(copier->into, frame);
    }
    return copier->frames[id];
}

static profile_id copy_stack(struct copier *copier, profile_id id)
{
    if (id && !copier->stacks[id]) {
        const struct profile_stack *stack = profile_stack(copier->from, id);
        profile_id caller = copy_stack(copier, stack->caller);
        copier->stacks[id] =
            is_light(copier, copier->weights.stacks, id)
                ? caller
                : profile_add_stack(copier->into, (struct profile_stack){caller, copy_frame(copier, stack->frame)});
    }
    return copier->stacks[id];
}

static bool is_light_thread(const struct copier *copier, profile_id id)
{
    return is_light(copier, copier->weights.threads, id) && is_light(copier, copier->weights.holders, id);
}

static profile_id copy_thread(struct copier *copier, profile_id id)
{
    if (!id || copier->threads[id])
        return copier->threads[id];
    struct profile_thread thread = *profile_thread(copier->from, id);
    if (is_light_thread(copier, id)) {
        thread.pid = thread.tid = 0;
        thread.name = profile_add_text(copier->into, ENDED_THREADS);
        thread.program = is_light(copier, copier->weights.texts, thread.program)
                             ? profile_add_text(copier->into, OTHER_PROGRAMS)
                             : copy_text(copier, thread.program);
    } else {
        thread.name = copy_text(copier, thread.name);
        thread.program = copy_text(copier, thread.program);
    }
    return copier->threads[id] = profile_add_thread(copier->into, thread);
}

static profile_id copy_activity(struct copier *copier, profile_id id)
{
    if (id && !copier->activities[id]) {
        struct profile_activity activity = *profile_activity(copier->from, id);
        activity.stack = copy_stack(copier, activity.stack);
        activity.target =
            is_light(copier, copier->weights.texts, activity.target) ? 0 : copy_text(copier, activity.target);
        activity.holder =
            is_light(copier, copier->weights.holders, activity.holder) ? 0 : copy_thread(copier, activity.holder);
        copier->activities[id] = profile_add_activity(copier->into, activity);
    }
    return copier->activities[id];
}

static void copy_last_samples(struct copier *copier, struct profile *into, const struct profile *from)
{
    for (profile_id thread = 1; thread <= from->last.count; thread++) {
        struct last_sample sample = from->last.items[thread - 1];
        if (!copier->threads[thread])
            continue;
        sample.usual = 0;
        sample.has_ended |= is_light_thread(copier, thread);
        sample.activity =
            is_light(copier, copier->weights.threads, thread) ? 0 : copy_activity(copier, sample.activity);
        struct last_sample *last = profile_edit_last(into, copier->threads[thread]);
        if (sample.time >= last->time)
            *last = sample;
    }
}

static profile_id *new_numbers(const struct item_set *table)
{
    return xcalloc(item_set_size(table) + 1, sizeof(profile_id));
}

static void copy_profile(struct profile *into, const struct profile *from, struct profile_weights weights)
{
    const struct profile_dictionary *items = &from->dictionary;
    struct copier copier = {items,
                            &into->dictionary,
                            weights,
                            new_numbers(&items->frames),
                            new_numbers(&items->stacks),
                            new_numbers(&items->threads),
                            new_numbers(&items->activities)};
    uint32_t *places = xcalloc(from->totals.count + 1, sizeof(*places));
    ARRAY_EACH (total, from->totals) {
        profile_id thread = copy_thread(&copier, total->thread);
        struct profile_total *sum = profile_edit_total(into, thread, copy_activity(&copier, total->activity));
        sum->samples += total->samples;
        sum->seconds += total->seconds;
        sum->queued_seconds += total->queued_seconds;
        sum->touches += total->touches;
        sum->entries += total->entries;
        places[total - from->totals.items] = (uint32_t)(sum - into->totals.items);
    }
    into->windows = profile_windows_renumbered(&from->windows, places);
    free(places);
    copy_last_samples(&copier, into, from);
    into->origin = from->origin;
    into->ticks = from->ticks;
    into->seconds = from->seconds;
    into->lost_seconds = from->lost_seconds;
    free(copier.frames);
    free(copier.stacks);
    free(copier.threads);
    free(copier.activities);
}

static size_t count_entries(const struct profile *profile)
{
    return profile_dictionary_size(&profile->dictionary) + profile->dictionary.text_bytes / ENTRY_BYTES +
           profile->totals.count;
}

static void keep_heaviest(struct profile *profile, size_t most_items, size_t most_living)
{
    struct profile_weights weights = profile_weigh(profile, most_items, most_living);
    struct profile pruned = {.was_pruned = true, .prunings = profile->prunings + 1};
    /* This frees memory that the copy can use. */
    item_set_free(&profile->total_keys);
    copy_profile(&pruned, profile, weights);
    profile_weights_free(&weights);
    profile_free(profile);
    *profile = pruned;
}

bool profile_prune(struct profile *profile)
{
    if (count_entries(profile) <= MAX_ENTRIES)
        return false;
    for (size_t most = MOST_HEAVY_ITEMS; most && count_entries(profile) > PRUNED_ENTRIES; most /= 2)
        keep_heaviest(profile, most, MOST_LIVING_THREADS);
    if (count_entries(profile) > MAX_ENTRIES * 3 / 4)
        keep_heaviest(profile, 0, 0);
    /* Only a made-up recording, with ranks without end, is still too large. */
    if (count_entries(profile) > MAX_ENTRIES * 3 / 4) {
        ARRAY_EACH (total, profile->totals)
            profile->lost_seconds += total->seconds;
        struct profile empty = {.origin = profile->origin, .lost_seconds = profile->lost_seconds, .was_pruned = true};
        empty.prunings = profile->prunings + 1;
        profile_free(profile);
        *profile = empty;
    }
    return true;
}
