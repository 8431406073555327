#include "store/profile_encoder.h"

#include "base/sort.h"
#include "base/varint.h"

#include <string.h>

/* With this, no row overfills a payload, even if every number has its longest form. */
#define MAX_COUNTS_A_ROW 512

/* Nearly all of a generation needs what its first slices define, so this slice defines it all once more. */
#define REPEATING_SLICE 3
#define TOLERATED_MICROSECONDS 1000
#define MEDIAN_PICKS 15
#define FEWEST_COUNTS_FOR_OWN_TIME 5

struct latest_idle {
    struct idle_thread item;
    uint32_t number;
};

/* This is the slice that is being encoded. `runs` and `rows` hold the part that goes into the next block. */
struct encoding {
    struct profile_encoder *encoder;
    const struct profile_slice *slice;
    int64_t sample_microseconds, idle_microseconds;
    ARRAY(struct idle_thread) new_idle;
    ARRAY(uint32_t) idle_numbers;
    ARRAY(const struct slice_thread *) active;
    struct buffer runs, rows;
    uint64_t run_count, row_count, microseconds;
    profile_id last_thread;
};

static int64_t milliseconds(double seconds)
{
    return llround(seconds * 1e3);
}

static void append_signed(struct buffer *out, int64_t value)
{
    varint_append(out, zigzag_encode(value));
}

/* A median is not moved by the one tick that came late, so most counts need no correction. */
static int64_t usual_sample_microseconds(const struct slice_count *counts, size_t size)
{
    double picks[MEDIAN_PICKS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < size; i += size / MEDIAN_PICKS + 1)
        if (counts[i].samples)
            picks[count++] = counts[i].seconds / counts[i].samples;
    qsort(picks, count, sizeof(*picks), doubles_ascending);
    return llround(picks[count / 2] * 1e6);
}

/* Returns its number among the idle threads, or 0 if it needs a row. */
static uint32_t idle_number(struct encoding *encoding, const struct slice_thread *thread)
{
    struct profile_encoder *encoder = encoding->encoder;
    const struct profile_slice *slice = encoding->slice;
    const struct slice_count *count = &slice->counts.items[thread->first_count];
    if (thread->count_count != 1 || count->samples != slice->ticks || count->activity != thread->last_activity ||
        thread->has_ended || thread->queued_share > 0 || thread->last_ran > slice->start)
        return 0;
    if (!encoding->idle_numbers.count)
        encoding->idle_microseconds = llround(count->seconds * 1e6);
    if (fabs(count->seconds * 1e6 - (double)encoding->idle_microseconds) > TOLERATED_MICROSECONDS)
        return 0;
    int64_t last_ran = milliseconds(thread->last_ran);
    struct idle_thread item = {thread->thread, count->activity, (unsigned)(last_ran / 1000),
                               (unsigned)(last_ran % 1000)};
    ARRAY_RESERVE(encoder->idle, thread->thread + 1);
    struct latest_idle *latest = &encoder->idle.items[thread->thread];
    if (memcmp(&latest->item, &item, sizeof(item)) == 0)
        return latest->number;
    size_t number = encoder->sections.written[SECTION_IDLE] + encoding->new_idle.count + 1;
    if (number > MAX_PROFILE_NUMBER)
        return 0;
    *ARRAY_PUSH(encoding->new_idle) = latest->item = item;
    return latest->number = (uint32_t)number;
}

static void emit_part(struct encoding *encoding, bool continues)
{
    struct profile_encoder *encoder = encoding->encoder;
    const struct profile_slice *slice = encoding->slice;
    struct buffer section = {0};
    uint64_t head[] = {
        zigzag_encode(milliseconds(slice->start) - (int64_t)(encoder->sections.generation_time / 1000)),
        (uint64_t)(milliseconds(slice->end) - milliseconds(slice->start)),
        slice->ticks,
        continues,
        encoder->earlier_microseconds,
        (uint64_t)encoding->sample_microseconds,
        (uint64_t)encoding->idle_microseconds,
        encoding->run_count,
    };
    for (size_t i = 0; i < COUNT_OF(head); i++)
        varint_append(&section, head[i]);
    buffer_append(&section, buffer_text(&encoding->runs), encoding->runs.size);
    varint_append(&section, encoding->row_count);
    buffer_append(&section, buffer_text(&encoding->rows), encoding->rows.size);
    sections_add(&encoder->sections, SECTION_SLICE, &section);
    sections_emit(&encoder->sections);
    encoder->earlier_microseconds += encoding->microseconds;
    buffer_free(&encoding->runs);
    buffer_free(&encoding->rows);
    encoding->run_count = encoding->row_count = encoding->microseconds = encoding->last_thread = 0;
}

/* A count starts with its activity, so this orders counts too. */
static int by_number(const void *a, const void *b)
{
    return compare_numbers(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_runs(struct encoding *encoding)
{
    const uint32_t *numbers = encoding->idle_numbers.items;
    ARRAY_SORT(encoding->idle_numbers, by_number);
    for (uint32_t i = 0, next = 1, taken = 0, length; i < encoding->idle_numbers.count; i += length) {
        if (taken == MAX_IDLE_A_SECTION || encoding->runs.size > FULL_SECTION_BYTES || numbers[i] < next) {
            emit_part(encoding, true);
            next = 1;
            taken = 0;
        }
        for (length = 1; i + length < encoding->idle_numbers.count && taken + length < MAX_IDLE_A_SECTION &&
                         numbers[i + length] == numbers[i] + length;)
            length++;
        varint_append(&encoding->runs, numbers[i] - next);
        varint_append(&encoding->runs, length);
        next = numbers[i] + length;
        taken += length;
        encoding->run_count++;
        encoding->microseconds += (uint64_t)encoding->idle_microseconds * length;
    }
}

static void add_count(struct encoding *encoding, const struct slice_count *count, profile_id activity_before,
                      int64_t sample_microseconds)
{
    int64_t expected = sample_microseconds * count->samples, error = llround(count->seconds * 1e6) - expected;
    /* The division rounds towards zero, so no time becomes negative. */
    int64_t correction = error / TOLERATED_MICROSECONDS;
    varint_append(&encoding->rows, (uint64_t)(count->activity - activity_before) << COUNT_FLAG_BITS |
                                       (count->samples != 1 ? COUNT_HAS_SAMPLES : 0) |
                                       (correction ? COUNT_HAS_CORRECTION : 0));
    if (count->samples != 1)
        varint_append(&encoding->rows, count->samples);
    if (correction)
        append_signed(&encoding->rows, correction);
    encoding->microseconds += (uint64_t)(expected + correction * 1000);
}

static void add_row(struct encoding *encoding, const struct slice_thread *thread, size_t first, size_t size)
{
    struct slice_count counts[MAX_COUNTS_A_ROW];
    struct buffer *rows = &encoding->rows;
    if (encoding->runs.size + rows->size > FULL_SECTION_BYTES)
        emit_part(encoding, true);
    memcpy(counts, &encoding->slice->counts.items[thread->first_count + first], size * sizeof(*counts));
    qsort(counts, size, sizeof(*counts), by_number);
    /* The sampler weights some threads' samples anew, and each of their counts would need a correction. */
    int64_t own = usual_sample_microseconds(counts, size);
    bool has_own =
        size >= FEWEST_COUNTS_FOR_OWN_TIME && llabs(own - encoding->sample_microseconds) >= TOLERATED_MICROSECONDS / 2;
    varint_append(rows, zigzag_encode((int64_t)thread->thread - encoding->last_thread) << ROW_FLAG_BITS |
                            (has_own ? ROW_HAS_SAMPLE_TIME : 0) | (thread->has_ended ? ROW_HAS_ENDED : 0));
    if (has_own)
        varint_append(rows, (uint64_t)own);
    int64_t since_ran = milliseconds(encoding->slice->end) - milliseconds(thread->last_ran);
    varint_append(rows, since_ran > 0 ? (uint64_t)since_ran : 0);
    varint_append(rows, (uint64_t)llround(thread->queued_share * WHOLE_QUEUED_SHARE));
    varint_append(rows, size);
    for (size_t i = 0; i < size; i++)
        add_count(encoding, &counts[i], i ? counts[i - 1].activity : 0, has_own ? own : encoding->sample_microseconds);
    append_signed(rows, (int64_t)thread->last_activity - counts[0].activity);
    encoding->last_thread = thread->thread;
    encoding->row_count++;
}

static void begin_generation(struct profile_encoder *encoder, uint32_t generation, double start)
{
    uint64_t time = (uint64_t)llround(start * 1e6), earliest = encoder->sections.generation_time + 1;
    profile_encoder_free(encoder);
    *encoder = (struct profile_encoder){encoder->emit, encoder->context, generation,
                                        .earlier_microseconds = encoder->earlier_microseconds};
    encoder->sections = (struct sections){encoder->emit, encoder->context, time > earliest ? time : earliest};
}

/* Idle threads are not kept by their numbers, so they get new ones. */
static void define_all_again(struct profile_encoder *encoder)
{
    for (enum profile_section table = SECTION_TEXTS; table < SECTION_IDLE; table++)
        encoder->sections.written[table] = 0;
    for (size_t i = 0; i < encoder->idle.capacity; i++)
        encoder->idle.items[i] = (struct latest_idle){0};
}

size_t profile_encode_slice(struct profile_encoder *encoder, const struct profile_dictionary *dictionary,
                            uint32_t generation, const struct profile_slice *slice)
{
    struct encoding encoding = {encoder, slice, usual_sample_microseconds(slice->counts.items, slice->counts.count)};
    if (generation != encoder->generation)
        begin_generation(encoder, generation, slice->start);
    if (++encoder->slices == REPEATING_SLICE)
        define_all_again(encoder);
    encoder->sections.emitted_bytes = 0;
    ARRAY_EACH (thread, slice->threads) {
        uint32_t number = idle_number(&encoding, thread);
        if (number)
            *ARRAY_PUSH(encoding.idle_numbers) = number;
        else
            *ARRAY_PUSH(encoding.active) = thread;
    }
    sections_define(&encoder->sections, dictionary, encoding.new_idle.items, encoding.new_idle.count);
    add_runs(&encoding);
    ARRAY_EACH (thread, encoding.active)
        for (size_t first = 0, total = (*thread)->count_count; first < total; first += MAX_COUNTS_A_ROW)
            add_row(&encoding, *thread, first, total - first < MAX_COUNTS_A_ROW ? total - first : MAX_COUNTS_A_ROW);
    emit_part(&encoding, false);
    free(encoding.new_idle.items);
    free(encoding.idle_numbers.items);
    free((void *)encoding.active.items);
    return encoder->sections.emitted_bytes;
}

void profile_encoder_free(struct profile_encoder *encoder)
{
    free(encoder->idle.items);
}
