/* Random profiles through the encoder and the decoder, whole and with blocks missing, and through pruning. */
#include "base/text.h"
#include "store/profile_decoder.h"
#include "store/profile_encoder.h"
#include "store/writer.h"
#include "unit.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ORIGIN 5000.0
#define TICKS 20
#define PERIOD 0.0537
#define LONG_TEXT_BYTES 3000

/* A test's names are all made from one number, so a name that is under another's number shows. */
struct source {
    uint64_t random;
    struct profile_dictionary dictionary;
    struct profile_slice slice;
    struct profile_encoder encoder;
    uint32_t generation;
    struct profile sent, received;
    struct profile_decoder *decoder;
    size_t blocks, bytes;
    size_t lost_block; /* Blocks count from 1. */
};

static void take_block(void *context, const struct buffer *payload)
{
    struct source *source = context;
    assert_in_range(payload->size, 1, MAX_PROFILE_PAYLOAD);
    source->bytes += payload->size;
    if (++source->blocks != source->lost_block)
        profile_decoder_take(source->decoder, (const uint8_t *)payload->data, payload->size);
}

static void open_source(struct source *source, uint64_t seed, size_t lost_block)
{
    *source = (struct source){seed, .slice.end = ORIGIN, .encoder = {take_block, source}, .generation = 1,
                              .lost_block = lost_block};
    source->decoder = profile_decoder_new(&source->received, ORIGIN, NULL, NULL);
}

static void close_source(struct source *source)
{
    profile_encoder_free(&source->encoder);
    profile_dictionary_free(&source->dictionary);
    profile_free(&source->sent);
    profile_free(&source->received);
    free(source->slice.threads.items);
    free(source->slice.counts.items);
}

static uint32_t below(struct source *source, uint32_t bound)
{
    return (uint32_t)(next_random(&source->random) % bound);
}

static profile_id text_of(struct profile_dictionary *dictionary, uint32_t name)
{
    char text[LONG_TEXT_BYTES + 1];
    snprintf(text, sizeof(text), "%0*u", name % 101 ? 1 : LONG_TEXT_BYTES, name);
    return profile_add_text(dictionary, text);
}

static profile_id thread_of(struct profile_dictionary *dictionary, uint32_t tid)
{
    return profile_add_thread(dictionary, (struct profile_thread){tid % 2, tid, tid, text_of(dictionary, tid % 3)});
}

static profile_id activity_of(struct profile_dictionary *dictionary, uint32_t name)
{
    profile_id stack = 0;
    for (uint32_t depth = 0; depth < 2; depth++) {
        uint32_t line = depth ? name : name % 7;
        struct profile_frame frame = {text_of(dictionary, line), 0, 0, line, (enum code_language)(line % 7)};
        stack = profile_add_stack(dictionary, (struct profile_stack){stack, profile_add_frame(dictionary, frame)});
    }
    return profile_add_activity(dictionary,
                                (struct profile_activity){stack, (enum wait_kind)(name % 12), .flags = name % 8});
}

static uint32_t name_of(const struct profile_dictionary *dictionary, profile_id activity)
{
    return profile_frame(dictionary, profile_stack(dictionary, profile_activity(dictionary, activity)->stack)->frame)
        ->line;
}

static void begin_slice(struct source *source)
{
    source->slice.start = source->slice.end;
    source->slice.end += TICKS * PERIOD;
    source->slice.ticks = TICKS;
    source->slice.threads.count = source->slice.counts.count = 0;
}

/* A thread with no `count_count` is idle. */
static void add_thread(struct source *source, uint32_t tid, uint32_t first_name, uint32_t count_count, bool has_ended)
{
    struct profile_slice *slice = &source->slice;
    struct slice_thread thread = {thread_of(&source->dictionary, tid),
                                  slice->counts.count,
                                  count_count ? count_count : 1,
                                  .has_ended = has_ended,
                                  .last_ran = count_count ? slice->end - 0.25 : ORIGIN,
                                  .queued_share = count_count ? 0.25 : 0};
    double weight = count_count && !below(source, 3) ? 1.3 : 1;
    for (uint32_t i = 0; i < thread.count_count; i++) {
        uint32_t samples = count_count ? below(source, 4) : TICKS;
        double delay = count_count && samples && !below(source, 5) ? below(source, 1000) / 777.0 - PERIOD / 2 : 0;
        thread.last_activity = activity_of(&source->dictionary, first_name + i);
        *ARRAY_PUSH(slice->counts) =
            (struct slice_count){thread.last_activity, samples, samples * PERIOD * weight + delay};
    }
    *ARRAY_PUSH(slice->threads) = thread;
}

static void send_slice(struct source *source)
{
    struct profile_dictionary *from = &source->dictionary, *into = &source->sent.dictionary;
    profile_encode_slice(&source->encoder, from, source->generation, &source->slice);
    /* The sum outlives the generation, and so has numbers of its own. */
    ARRAY_EACH (count, source->slice.counts)
        count->activity = activity_of(into, name_of(from, count->activity));
    ARRAY_EACH (thread, source->slice.threads) {
        thread->thread = thread_of(into, profile_thread(from, thread->thread)->tid);
        thread->last_activity = activity_of(into, name_of(from, thread->last_activity));
    }
    profile_add_slice(&source->sent, &source->slice, ORIGIN);
}

static void new_generation(struct source *source, bool restarts)
{
    profile_dictionary_free(&source->dictionary);
    source->generation = restarts ? 1 : source->generation + 1;
    if (restarts) {
        profile_encoder_free(&source->encoder);
        source->encoder = (struct profile_encoder){take_block, source};
    }
}

static void send_random_slices(struct source *source, bool restarts)
{
    for (int i = 0; i < 16; i++) {
        begin_slice(source);
        for (uint32_t tid = 1 + below(source, 3); tid < 12; tid++)
            add_thread(source, tid, tid < 6 ? below(source, 200) : tid,
                       tid < 6 || !below(source, 6) ? 1 + below(source, 9) : 0, !below(source, 30));
        send_slice(source);
        if (i % 5 == 4)
            new_generation(source, restarts);
    }
    profile_decoder_free(source->decoder);
}

static double sum_seconds(const struct profile *profile)
{
    double sum = 0;
    ARRAY_EACH (total, profile->totals)
        sum += total->seconds;
    return sum;
}

/* Each count may be off by a millisecond. */
static void check_totals(struct source *source, bool is_whole)
{
    struct profile *sent = &source->sent, *received = &source->received;
    ARRAY_EACH (total, received->totals) {
        uint32_t tid = profile_thread(&received->dictionary, total->thread)->tid;
        uint32_t name = name_of(&received->dictionary, total->activity);
        assert_int_equal(total->thread, thread_of(&received->dictionary, tid));
        assert_int_equal(total->activity, activity_of(&received->dictionary, name));
        struct profile_total *truth =
            profile_edit_total(sent, thread_of(&sent->dictionary, tid), activity_of(&sent->dictionary, name));
        double slack = 0.001 * (double)truth->samples + 1e-9;
        assert_in_range(total->samples, is_whole ? truth->samples : 0, truth->samples);
        assert_true(total->seconds <= truth->seconds + slack);
        assert_true(!is_whole || total->seconds >= truth->seconds - slack);
        assert_true(!is_whole || fabs(total->queued_seconds - truth->queued_seconds) <= slack);
    }
}

static void check_last_sample(struct source *source, uint32_t tid)
{
    struct profile *sent = &source->sent, *received = &source->received;
    struct last_sample truth = *profile_edit_last(sent, thread_of(&sent->dictionary, tid));
    struct last_sample last = *profile_edit_last(received, thread_of(&received->dictionary, tid));
    assert_int_equal(name_of(&received->dictionary, last.activity), name_of(&sent->dictionary, truth.activity));
    assert_int_equal(last.has_ended, truth.has_ended);
    assert_true(fabs(last.time - truth.time) < 0.001 && fabs(last.last_ran - truth.last_ran) < 0.001);
}

static void check_whole(struct source *source)
{
    assert_int_equal(source->received.totals.count, source->sent.totals.count);
    assert_int_equal(source->received.ticks, source->sent.ticks);
    assert_true(fabs(source->received.seconds - source->sent.seconds) < 0.002);
    assert_true(source->received.lost_seconds == 0);
    check_totals(source, true);
    for (profile_id id = 1; id <= source->sent.last.count; id++)
        check_last_sample(source, profile_thread(&source->sent.dictionary, id)->tid);
}

static void all_comes_back_across_generations_and_restarts(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct source source;
        open_source(&source, seed, 0);
        send_random_slices(&source, seed % 2);
        check_whole(&source);
        close_source(&source);
    }
}

static void a_lost_block_is_counted_and_misnames_nothing(void **state)
{
    (void)state;
    for (size_t block = 1; block < 16; block++) {
        for (int restarts = 0; restarts < 2; restarts++) {
            struct source source;
            open_source(&source, block, block);
            send_random_slices(&source, restarts);
            check_totals(&source, false);
            double missing = sum_seconds(&source.sent) - sum_seconds(&source.received);
            /* Nothing tells of a profiler's last block. */
            double expected = restarts && block % 5 == 0 ? 0 : missing;
            assert_true(missing > 1 && fabs(source.received.lost_seconds - expected) < 0.1);
            close_source(&source);
        }
    }
}

static void the_first_block_costs_only_the_slices_before_the_repeat(void **state)
{
    (void)state;
    struct source source;
    open_source(&source, 1, 1);
    for (int i = 0; i < 10; i++) {
        begin_slice(&source);
        add_thread(&source, 1, 1, 0, false);
        send_slice(&source);
    }
    profile_decoder_free(source.decoder);
    assert_int_equal(source.received.ticks, 8 * TICKS);
    assert_true(fabs(source.received.lost_seconds - 2 * TICKS * PERIOD) < 0.002);
    close_source(&source);
}

static void large_slices_are_split_and_idle_threads_cost_no_bytes(void **state)
{
    (void)state;
    struct source source;
    open_source(&source, 1, 0);
    for (int i = 0; i < 4; i++) {
        source.bytes = 0;
        begin_slice(&source);
        for (uint32_t tid = 1; tid <= 10000; tid++)
            add_thread(&source, tid, tid % 50, i == 0 && tid <= 5000, false);
        if (i == 0)
            add_thread(&source, 20000, 0, 5000, true);
        send_slice(&source);
    }
    profile_decoder_free(source.decoder);
    assert_in_range(source.bytes, 1, 100);
    check_whole(&source);
    close_source(&source);
}

static void pruning_keeps_the_sum_the_heavy_and_the_living(void **state)
{
    (void)state;
    struct source source;
    const uint32_t slices = 40, sleeper = 1, worker = 2;
    double sum = 0;
    open_source(&source, 1, 0);
    for (uint32_t i = 0, tid = 10; i < slices; i++) {
        begin_slice(&source);
        if (i == 0)
            add_thread(&source, sleeper, 9, 1, false);
        add_thread(&source, worker, 8, 0, false);
        for (int brief = 0; brief < 1000; brief++, tid++)
            add_thread(&source, tid, tid, 1, true);
        profile_encode_slice(&source.encoder, &source.dictionary, 1, &source.slice);
        ARRAY_EACH (count, source.slice.counts)
            sum += count->seconds;
    }
    profile_decoder_free(source.decoder);
    struct profile *profile = &source.received;
    struct profile_dictionary *dictionary = &profile->dictionary;
    assert_true(profile->was_pruned && profile->lost_seconds == 0);
    assert_in_range(profile_dictionary_size(dictionary) + profile->totals.count, 1, 170000);
    assert_true(fabs(sum_seconds(profile) / sum - 1) < 0.002);
    assert_int_equal(profile_edit_total(profile, thread_of(dictionary, worker), activity_of(dictionary, 8))->samples,
                     slices * TICKS);
    assert_int_equal(profile_edit_last(profile, thread_of(dictionary, sleeper))->activity, activity_of(dictionary, 9));
    ARRAY_EACH (total, profile->totals) {
        const struct profile_thread *thread = profile_thread(dictionary, total->thread);
        uint32_t name = name_of(dictionary, total->activity);
        if (thread->tid >= 10)
            assert_true(name == thread->tid || name == thread->tid % 7);
        else if (!thread->tid)
            assert_string_equal(profile_text(dictionary, thread->name), "ended threads");
    }
    uint32_t latest = 9 + slices * 1000;
    assert_int_equal(profile_edit_last(profile, thread_of(dictionary, latest))->activity,
                     activity_of(dictionary, latest));
    close_source(&source);
}

static void blocks_that_cannot_be_written_do_not_pile_up(void **state)
{
    (void)state;
    static const uint8_t payload[MAX_PROFILE_PAYLOAD];
    int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    struct writer *writer = writer_new(fd);
    for (int i = 0; i < 30; i++) {
        writer_add_profile(writer, payload, sizeof(payload));
        writer_flush(writer, 0);
        assert_in_range(writer_unwritten(writer)->size, i < 7 ? sizeof(payload) : 0, 512 << 10);
    }
    writer_free(writer);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_comes_back_across_generations_and_restarts),
        cmocka_unit_test(a_lost_block_is_counted_and_misnames_nothing),
        cmocka_unit_test(the_first_block_costs_only_the_slices_before_the_repeat),
        cmocka_unit_test(large_slices_are_split_and_idle_threads_cost_no_bytes),
        cmocka_unit_test(pruning_keeps_the_sum_the_heavy_and_the_living),
        cmocka_unit_test(blocks_that_cannot_be_written_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
