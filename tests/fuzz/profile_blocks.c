/* The profile's decoder. An input is payloads, each after a block's marker. All that callers rely on is checked. */
#include "base/text.h"
#include "fuzz.h"
#include "store/block.h"
#include "store/profile_decoder.h"

#include <math.h>
#include <string.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_time(double seconds)
{
    return isfinite(seconds) && seconds >= 0;
}

static void check_text(const struct profile_dictionary *dictionary, profile_id id)
{
    require(id <= item_set_size(&dictionary->texts));
    char *valid = text_as_utf8(profile_text(dictionary, id));
    require(text_equal(valid, profile_text(dictionary, id)) && strlen(valid) <= MAX_PROFILE_TEXT);
    free(valid);
}

static void check_activity(const struct profile_dictionary *dictionary, profile_id id)
{
    require(id <= item_set_size(&dictionary->activities));
    const struct profile_activity *activity = profile_activity(dictionary, id);
    require(activity->wait <= WAIT_OTHER && !(activity->flags & ~KNOWN_ACTIVITY_FLAGS));
    require(activity->holder <= item_set_size(&dictionary->threads));
    check_text(dictionary, activity->target);
    size_t depth = 0;
    for (profile_id stack = activity->stack; stack; stack = profile_stack(dictionary, stack)->caller) {
        require(++depth <= MAX_PROFILE_DEPTH && profile_stack(dictionary, stack)->caller < stack);
        const struct profile_frame *frame = profile_frame(dictionary, profile_stack(dictionary, stack)->frame);
        require(frame->language <= LANGUAGE_RUST);
        check_text(dictionary, frame->function);
        check_text(dictionary, frame->file);
        check_text(dictionary, frame->module);
    }
}

static void check_slice(void *context, const struct profile *profile, const struct profile_slice *slice)
{
    (void)context;
    require(is_time(slice->start - profile->origin) && is_time(slice->end - slice->start));
    ARRAY_EACH (thread, slice->threads) {
        require(thread->thread && thread->count_count &&
                thread->first_count + thread->count_count <= slice->counts.count);
        require(is_time(thread->queued_share) && thread->queued_share <= 1 && thread->last_ran <= slice->end);
    }
    ARRAY_EACH (count, slice->counts)
        require(count->activity && is_time(count->seconds));
}

static void check_profile(const struct profile *profile)
{
    require(is_time(profile->seconds) && is_time(profile->lost_seconds));
    ARRAY_EACH (total, profile->totals) {
        require(is_time(total->seconds) && is_time(total->queued_seconds));
        check_text(&profile->dictionary, profile_thread(&profile->dictionary, total->thread)->program);
        check_text(&profile->dictionary, profile_thread(&profile->dictionary, total->thread)->name);
        check_activity(&profile->dictionary, total->activity);
    }
    ARRAY_EACH (count, profile->windows.counts)
        require(count->total < profile->totals.count);
    ARRAY_EACH (last, profile->last) {
        require(is_time(last->last_ran) && is_time(last->time - last->last_ran));
        check_activity(&profile->dictionary, last->activity);
    }
}

bool fuzz_profile_blocks(const struct buffer *input)
{
    struct profile profile = {0};
    struct profile_decoder *decoder = profile_decoder_new(&profile, NAN, check_slice, NULL);
    for (size_t start = 0, size; start < input->size; start += size + BLOCK_MARKER_SIZE) {
        const char *data = input->data + start,
                   *next = memmem(data, input->size - start, BLOCK_MARKER, BLOCK_MARKER_SIZE);
        size = next ? (size_t)(next - data) : input->size - start;
        /* With a copy of the exact size, the sanitizer sees a read past the payload's end. */
        uint8_t *payload = size ? xmemdup(data, size) : NULL;
        profile_decoder_take(decoder, payload, size);
        free(payload);
    }
    profile_decoder_free(decoder);
    check_profile(&profile);
    bool has_samples = profile.totals.count > 0;
    profile_free(&profile);
    return has_samples;
}
