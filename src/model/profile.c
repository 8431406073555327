#include "model/profile.h"

#include <string.h>

profile_id profile_add_text(struct profile_dictionary *dictionary, const char *text)
{
    return text && *text ? item_set_add(&dictionary->texts, text, strlen(text) + 1) : 0;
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
}

static struct profile_total *find_total(struct profile *profile, profile_id thread, profile_id activity)
{
    profile_id key[] = {thread, activity};
    size_t place = item_set_add(&profile->total_keys, key, sizeof(key)) - 1;
    if (place == profile->totals.count)
        *ARRAY_PUSH(profile->totals) = (struct profile_total){thread, activity};
    return &profile->totals.items[place];
}

void profile_add_slice(struct profile *profile, const struct profile_slice *slice, double origin)
{
    profile->ticks += slice->ticks;
    profile->seconds += slice->end - slice->start;
    ARRAY_EACH (thread, slice->threads) {
        for (size_t i = 0; i < thread->count_count; i++) {
            const struct slice_count *count = &slice->counts.items[thread->first_count + i];
            struct profile_total *total = find_total(profile, thread->thread, count->activity);
            total->samples += count->samples;
            total->seconds += count->seconds;
            if (profile_activity(&profile->dictionary, count->activity)->wait == WAIT_NONE)
                total->queued_seconds += count->seconds * thread->queued_share;
        }
        ARRAY_RESERVE(profile->last, thread->thread);
        if (profile->last.count < thread->thread)
            profile->last.count = thread->thread;
        profile->last.items[thread->thread - 1] = (struct last_sample){thread->last_activity, thread->has_ended,
                                                                       slice->end - origin, thread->last_ran - origin};
    }
}

void profile_free(struct profile *profile)
{
    profile_dictionary_free(&profile->dictionary);
    item_set_free(&profile->total_keys);
    free(profile->totals.items);
    free(profile->last.items);
    *profile = (struct profile){0};
}
