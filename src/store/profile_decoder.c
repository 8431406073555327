#include "store/profile_decoder.h"

#include "base/varint.h"
#include "store/compression.h"
#include "store/profile_definitions.h"

#include <math.h>

/* These are far beyond any real value, and keep all sums within 64 bits. */
#define MAX_MICROSECONDS (UINT64_C(1) << 62)
#define MAX_MILLISECONDS (UINT64_C(1) << 44)
#define MAX_COUNT_MICROSECONDS (UINT64_C(1) << 44)
#define MAX_SAMPLES (UINT64_C(1) << 18)
#define MAX_COUNTS_A_SLICE (1 << 19)

/* This is what all parts of a slice have in common. */
struct slice_head {
    int64_t start, end; /* These are in milliseconds. */
    uint32_t ticks;
};

struct profile_decoder {
    struct profile *profile;
    slice_visitor *visit;
    void *context;
    double end;
    struct profile_definitions definitions;
    uint64_t generation;
    bool generation_has_slice;
    uint64_t expected_microseconds; /* The next section should give this as the sum of the earlier ones. */
    bool is_slice_open, skips_earlier;
    struct slice_head head;
    struct profile_slice slice;
};

/* This is one section of a slice. It is read twice, so that a broken one adds nothing. */
struct part {
    struct profile_decoder *decoder; /* It is NULL in the first pass, which only checks. */
    struct number_reader numbers;
    struct slice_head head;
    uint64_t sample_microseconds, idle_microseconds;
    uint64_t microseconds;
};

struct profile_decoder *profile_decoder_new(struct profile *profile, double origin, slice_visitor *visit, void *context)
{
    struct profile_decoder *decoder = xcalloc(1, sizeof(*decoder));
    *decoder = (struct profile_decoder){profile, visit, context, INFINITY};
    profile->origin = origin;
    definitions_forget(&decoder->definitions);
    return decoder;
}

void profile_decoder_end_at(struct profile_decoder *decoder, double time)
{
    decoder->end = time;
}

void profile_decoder_skip_earlier(struct profile_decoder *decoder)
{
    decoder->skips_earlier = true;
}

static double time_of(const struct profile_decoder *decoder, int64_t milliseconds)
{
    return fmax((double)milliseconds / 1e3, decoder->profile->origin);
}

static profile_id copy(struct profile_decoder *decoder, enum profile_section table, int64_t number)
{
    return definitions_copy(&decoder->definitions, table, (uint64_t)number, &decoder->profile->dictionary);
}

static void close_slice(struct profile_decoder *decoder)
{
    struct profile_slice *slice = &decoder->slice;
    if (!decoder->is_slice_open)
        return;
    slice->start = time_of(decoder, decoder->head.start);
    slice->end = time_of(decoder, decoder->head.end);
    slice->ticks = decoder->head.ticks;
    /* Ticks of which nothing is left would make the samples look more than they are. */
    if (slice->threads.count) {
        profile_add_slice(decoder->profile, slice, decoder->profile->origin);
        if (decoder->visit)
            decoder->visit(decoder->context, decoder->profile, slice);
    }
    slice->threads.count = slice->counts.count = 0;
    decoder->is_slice_open = false;
}

static struct slice_thread begin_thread(struct part *part, int64_t number)
{
    struct profile_decoder *decoder = part->decoder;
    return decoder ? (struct slice_thread){copy(decoder, SECTION_THREADS, number), decoder->slice.counts.count}
                   : (struct slice_thread){0};
}

static void add_count(struct part *part, struct slice_thread *thread, int64_t activity, uint64_t samples,
                      uint64_t microseconds)
{
    struct profile_decoder *decoder = part->decoder;
    part->microseconds += microseconds;
    if (!decoder)
        return;
    bool has_place = thread->thread && decoder->slice.counts.count < MAX_COUNTS_A_SLICE;
    struct slice_count count = {has_place ? copy(decoder, SECTION_ACTIVITIES, activity) : 0, (uint32_t)samples,
                                (double)microseconds / 1e6};
    if (!count.activity) {
        decoder->profile->lost_seconds += count.seconds;
        return;
    }
    if (profile_activity(&decoder->profile->dictionary, count.activity)->flags & ACTIVITY_TOUCHES_MEMORY)
        count = (struct slice_count){count.activity, .touches = count.samples};
    *ARRAY_PUSH(decoder->slice.counts) = count;
    thread->count_count++;
}

static void end_thread(struct part *part, struct slice_thread *thread, int64_t last_activity, int64_t last_ran)
{
    if (!thread->count_count)
        return;
    thread->last_activity = copy(part->decoder, SECTION_ACTIVITIES, last_activity);
    thread->last_ran = time_of(part->decoder, last_ran < part->head.end ? last_ran : part->head.end);
    *ARRAY_PUSH(part->decoder->slice.threads) = *thread;
}

static void read_runs(struct part *part)
{
    struct number_reader *numbers = &part->numbers;
    uint64_t next = 1, room = MAX_IDLE_A_SECTION;
    for (uint64_t left = number_read(numbers, MAX_IDLE_A_SECTION); left && !numbers->has_failed; left--) {
        next += number_read(numbers, UINT32_MAX);
        uint64_t taken = number_read(numbers, room);
        for (uint64_t i = 0; part->decoder && i < taken; i++) {
            struct idle_thread idle = definitions_idle_thread(&part->decoder->definitions, next + i);
            struct slice_thread thread = begin_thread(part, idle.thread);
            add_count(part, &thread, idle.activity, part->head.ticks, part->idle_microseconds);
            end_thread(part, &thread, idle.activity,
                       (int64_t)idle.last_ran_seconds * 1000 + idle.last_ran_milliseconds);
        }
        next += taken;
        room -= taken;
    }
}

/* Returns the first activity. */
static int64_t read_counts(struct part *part, struct slice_thread *thread, uint64_t sample_microseconds)
{
    struct number_reader *numbers = &part->numbers;
    int64_t activity = 0, first = 0;
    uint64_t total = number_read(numbers, MAX_PROFILE_PAYLOAD);
    numbers->has_failed |= !total;
    for (uint64_t i = 0; i < total && !numbers->has_failed; i++) {
        uint64_t token = number_read(numbers, (uint64_t)UINT32_MAX << COUNT_FLAG_BITS);
        uint64_t samples = token & COUNT_HAS_SAMPLES ? number_read(numbers, MAX_SAMPLES) : 1;
        int64_t correction = token & COUNT_HAS_CORRECTION ? number_read_signed(numbers, MAX_MILLISECONDS) : 0;
        /* A negative time wraps around, and so is too large. */
        uint64_t microseconds = samples * sample_microseconds + (uint64_t)(correction * 1000);
        numbers->has_failed |= microseconds > MAX_COUNT_MICROSECONDS;
        activity += (int64_t)(token >> COUNT_FLAG_BITS);
        first = i ? first : activity;
        add_count(part, thread, activity, samples, microseconds);
    }
    return first;
}

static void read_rows(struct part *part)
{
    struct number_reader *numbers = &part->numbers;
    int64_t number = 0;
    for (uint64_t left = number_read(numbers, MAX_PROFILE_PAYLOAD); left && !numbers->has_failed; left--) {
        uint64_t token = number_read(numbers, (uint64_t)UINT32_MAX << ROW_FLAG_BITS);
        uint64_t sample_microseconds =
            token & ROW_HAS_SAMPLE_TIME ? number_read(numbers, MAX_COUNT_MICROSECONDS) : part->sample_microseconds;
        number += zigzag_decode(token >> ROW_FLAG_BITS);
        struct slice_thread thread = begin_thread(part, number);
        thread.has_ended = token & ROW_HAS_ENDED;
        int64_t last_ran = part->head.end - (int64_t)number_read(numbers, MAX_MILLISECONDS);
        thread.queued_share = (double)number_read(numbers, WHOLE_QUEUED_SHARE) / WHOLE_QUEUED_SHARE;
        int64_t first = read_counts(part, &thread, sample_microseconds);
        end_thread(part, &thread, first + number_read_signed(numbers, UINT32_MAX), last_ran);
    }
}

static void open_slice(struct profile_decoder *decoder, struct slice_head head)
{
    if (head.start != decoder->head.start || head.end != decoder->head.end || head.ticks != decoder->head.ticks)
        close_slice(decoder);
    /* Room is made before a slice and not after it, so the latest is always whole. */
    if (!decoder->is_slice_open && profile_prune(decoder->profile))
        definitions_forget_copies(&decoder->definitions);
    if (isnan(decoder->profile->origin))
        decoder->profile->origin = (double)head.start / 1e3;
    decoder->head = head;
    decoder->is_slice_open = decoder->generation_has_slice = true;
}

static void take_slice(struct profile_decoder *decoder, struct number_reader numbers)
{
    struct part part = {0};
    part.head.start = (int64_t)(decoder->generation / 1000) + number_read_signed(&numbers, MAX_MILLISECONDS);
    part.head.end = part.head.start + (int64_t)number_read(&numbers, MAX_MILLISECONDS);
    part.head.ticks = (uint32_t)number_read(&numbers, MAX_SAMPLES);
    bool continues = number_read(&numbers, 1);
    uint64_t earlier = number_read(&numbers, MAX_MICROSECONDS);
    part.sample_microseconds = number_read(&numbers, MAX_COUNT_MICROSECONDS);
    part.idle_microseconds = number_read(&numbers, MAX_COUNT_MICROSECONDS);
    part.numbers = numbers;
    if (decoder->skips_earlier) {
        if ((double)(part.head.start + part.head.end) / 2e3 < decoder->profile->origin)
            return;
        decoder->skips_earlier = false;
        decoder->expected_microseconds = earlier;
    }

    struct part trial = part;
    read_runs(&trial);
    read_rows(&trial);
    bool is_repeated = decoder->generation_has_slice && earlier < decoder->expected_microseconds;
    if (trial.numbers.has_failed || part.head.start < 0 || is_repeated || (double)part.head.end / 1e3 > decoder->end)
        return;
    /* A sum that has gone back is another profiler's. */
    uint64_t read_so_far = earlier < decoder->expected_microseconds ? 0 : decoder->expected_microseconds;
    decoder->profile->lost_seconds += (double)(earlier - read_so_far) / 1e6;
    open_slice(decoder, part.head);
    part.decoder = decoder;
    read_runs(&part);
    read_rows(&part);
    decoder->expected_microseconds = earlier + part.microseconds;
    if (!continues)
        close_slice(decoder);
}

static void take_body(struct profile_decoder *decoder, const uint8_t *bytes, size_t size)
{
    struct number_reader body = {bytes, bytes + size};
    uint64_t generation = number_read(&body, MAX_MILLISECONDS * 1000);
    if (!body.has_failed && generation != decoder->generation) {
        close_slice(decoder);
        definitions_forget(&decoder->definitions);
        decoder->generation = generation;
        decoder->generation_has_slice = false;
    }
    for (uint64_t kind = SECTION_NONE; body.cursor < body.end && kind != SECTION_SLICE;) {
        kind = number_read(&body, UINT32_MAX);
        uint64_t section_size = number_read(&body, MAX_PROFILE_PAYLOAD);
        if (body.has_failed || section_size > (size_t)(body.end - body.cursor))
            return;
        struct number_reader section = {body.cursor, body.cursor + section_size};
        body.cursor = section.end;
        if (kind == SECTION_SLICE)
            take_slice(decoder, section);
        else if (kind > SECTION_NONE && kind < SECTION_SLICE)
            definitions_take(&decoder->definitions, (enum profile_section)kind, &section);
    }
}

void profile_decoder_take(struct profile_decoder *decoder, const uint8_t *payload, size_t size)
{
    struct buffer body = {0};
    if (!size || size > MAX_PROFILE_PAYLOAD)
        return;
    if (*payload == PROFILE_PLAIN)
        take_body(decoder, payload + 1, size - 1);
    else if (*payload == PROFILE_DEFLATED && compression_unpack(payload + 1, size - 1, MAX_PROFILE_PAYLOAD, &body))
        take_body(decoder, (const uint8_t *)buffer_text(&body), body.size);
    buffer_free(&body);
}

void profile_decoder_free(struct profile_decoder *decoder)
{
    close_slice(decoder);
    if (isnan(decoder->profile->origin))
        decoder->profile->origin = 0;
    definitions_free(&decoder->definitions);
    free(decoder->slice.threads.items);
    free(decoder->slice.counts.items);
    free(decoder);
}
