#include "model/profile.h"

#include <math.h>
#include <string.h>

#define RECENT_TOTALS 32768
#define GOLDEN_RATIO_HASH 2654435761U

profile_id profile_add_text(struct profile_dictionary *dictionary, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t size = strlen(text) + 1;
    profile_id known = item_set_size(&dictionary->texts), id = item_set_add(&dictionary->texts, text, size);
    dictionary->text_bytes += id > known ? size : 0;
    return id;
}

const char *profile_text(const struct profile_dictionary *dictionary, profile_id id)
{
    return id ? item_set_at(&dictionary->texts, id) : "";
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define DEFINE_TABLE(name, table)                                                                           \
    profile_id profile_add_##name(struct profile_dictionary *dictionary, struct profile_##name name)        \
    {                                                                                                       \
        return item_set_add(&dictionary->table, &name, sizeof(name));                                       \
    }                                                                                                       \
    const struct profile_##name *profile_##name(const struct profile_dictionary *dictionary, profile_id id) \
    {                                                                                                       \
        static const struct profile_##name none;                                                            \
        return id ? item_set_at(&dictionary->table, id) : &none;                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_TABLE(frame, frames)
DEFINE_TABLE(stack, stacks)
DEFINE_TABLE(thread, threads)
DEFINE_TABLE(activity, activities)

size_t profile_dictionary_size(const struct profile_dictionary *dictionary)
{
    return (size_t)item_set_size(&dictionary->texts) + item_set_size(&dictionary->frames) +
           item_set_size(&dictionary->stacks) + item_set_size(&dictionary->threads) +
           item_set_size(&dictionary->activities);
}

void profile_dictionary_free(struct profile_dictionary *dictionary)
{
    item_set_free(&dictionary->texts);
    item_set_free(&dictionary->frames);
    item_set_free(&dictionary->stacks);
    item_set_free(&dictionary->threads);
    item_set_free(&dictionary->activities);
    dictionary->text_bytes = 0;
}

struct profile_total *profile_edit_total(struct profile *profile, profile_id thread, profile_id activity)
{
    profile_id key[] = {thread, activity};
    if (!profile->recent_totals)
        profile->recent_totals = xcalloc(RECENT_TOTALS, sizeof(*profile->recent_totals));
    uint32_t *recent = &profile->recent_totals[(thread * GOLDEN_RATIO_HASH + activity) % RECENT_TOTALS];
    struct profile_total *total = *recent ? &profile->totals.items[*recent - 1] : NULL;
    if (total && total->thread == thread && total->activity == activity)
        return total;
    *recent = item_set_add(&profile->total_keys, key, sizeof(key));
    if (*recent > profile->totals.count)
        *ARRAY_PUSH(profile->totals) = (struct profile_total){thread, activity};
    return &profile->totals.items[*recent - 1];
}

struct last_sample *profile_edit_last(struct profile *profile, profile_id thread)
{
    if (profile->last.count < thread) {
        ARRAY_RESERVE(profile->last, thread);
        profile->last.count = thread;
    }
    return &profile->last.items[thread - 1];
}

static void note_last_sample(struct profile *profile, const struct profile_slice *slice,
                             const struct slice_thread *thread, double origin)
{
    struct last_sample *last = profile_edit_last(profile, thread->thread);
    bool was_alive = last->activity && !last->has_ended;
    double start = slice->start - origin, end = slice->end - origin, last_ran = thread->last_ran - origin;
    double seconds = 0, usual_seconds = 0;
    *last = (struct last_sample){thread->last_activity, thread->has_ended, end, last_ran, end, end,
                                 last->usual,           last->usual_time};
    for (size_t i = 0; i < thread->count_count; i++) {
        const struct slice_count *count = &slice->counts.items[thread->first_count + i];
        seconds += count->seconds;
        if (count->seconds > usual_seconds && profile_activity(&profile->dictionary, count->activity)->stack) {
            usual_seconds = count->seconds;
            last->usual = count->activity;
            last->usual_time = end;
        }
    }
    if (thread->has_ended) {
        last->alive_until = fmin(fmax(start + seconds, last_ran), end);
        last->alive_at_most_until = was_alive ? last->alive_until : fmin(fmax(start, last_ran) + seconds, end);
    }
}

void profile_add_slice(struct profile *profile, const struct profile_slice *slice, double origin)
{
    profile->ticks += slice->ticks;
    profile->seconds += slice->end - slice->start;
    profile_windows_begin_slice(&profile->windows, slice->start - origin, slice->end - origin);
    ARRAY_EACH (thread, slice->threads) {
        for (size_t i = 0; i < thread->count_count; i++) {
            const struct slice_count *count = &slice->counts.items[thread->first_count + i];
            struct profile_total *total = profile_edit_total(profile, thread->thread, count->activity);
            total->samples += count->samples;
            total->seconds += count->seconds;
            total->touches += count->touches;
            total->entries += count->activity == thread->last_activity && thread->last_ran > slice->start;
            bool is_queued =
                thread->queued_share > 0 && profile_activity(&profile->dictionary, count->activity)->wait == WAIT_NONE;
            double queued = is_queued ? count->seconds * thread->queued_share : 0;
            total->queued_seconds += queued;
            profile_windows_add(&profile->windows,
                                (struct window_count){(uint32_t)(total - profile->totals.items), (float)count->seconds,
                                                      (float)queued, count->touches});
        }
        note_last_sample(profile, slice, thread, origin);
    }
}

void profile_free(struct profile *profile)
{
    profile_dictionary_free(&profile->dictionary);
    item_set_free(&profile->total_keys);
    profile_windows_free(&profile->windows);
    free(profile->recent_totals);
    free(profile->totals.items);
    free(profile->last.items);
    *profile = (struct profile){0};
}
