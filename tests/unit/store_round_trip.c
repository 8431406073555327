/* Seeded properties of the recording: what is written is read back, and no damage yields a value that was not. */
#include "base/json.h"
#include "store/reader.h"
#include "store/writer.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FRAMES 120
#define SERIES 24

struct truth {
    double values[FRAMES][SERIES]; /* An absent value is NAN. */
    size_t written_size[FRAMES];   /* The file had this size once the frame was flushed. */
    struct buffer file;
};

static void write_random_recording(struct truth *truth, uint64_t seed)
{
    struct readings readings = {0};
    struct writer *writer = writer_new(-1);
    double last[SERIES] = {0};
    for (int frame = 0, flushed = 0; frame < FRAMES; frame++) {
        for (int series = 0; series < SERIES; series++) {
            char entity[16];
            uint64_t choice = next_random(&seed) % 8;
            truth->values[frame][series] = NAN;
            if (series > frame + 4)
                continue;
            snprintf(entity, sizeof(entity), "%d", series);
            int number = readings_series(&readings, METRIC_NETWORK_SENT, entity);
            if (choice < 3)
                last[series] = trunc(ldexp((double)(int64_t)next_random(&seed), -12 - (int)(next_random(&seed) % 50)));
            if (choice < 6)
                readings_set(&readings, number, truth->values[frame][series] = last[series]);
        }
        writer_add_readings(writer, &readings, 1000 + frame, true);
        if (frame == FRAMES - 1 || next_random(&seed) % 2) {
            writer_flush(writer, 1000 + frame);
            while (flushed <= frame)
                truth->written_size[flushed++] = writer_unwritten(writer)->size;
        }
    }
    truth->file = (struct buffer){0};
    buffer_append(&truth->file, writer_unwritten(writer)->data, writer_unwritten(writer)->size);
    writer_free(writer);
    readings_free(&readings);
}

struct check {
    const struct truth *truth;
    int frame, frames, values;
    bool warned;
};

static void on_frame(void *context, double monotonic, bool is_sample)
{
    struct check *check = context;
    check->frame = (int)monotonic - 1000;
    check->frames++;
    assert_true(is_sample && monotonic == floor(monotonic) && check->frame >= 0 && check->frame < FRAMES);
}

static void on_value(void *context, size_t series, double value)
{
    struct check *check = context;
    check->values++;
    assert_true(series < SERIES && value == check->truth->values[check->frame][series]);
}

static struct check read_back(const struct truth *truth, const struct buffer *file)
{
    struct recording recording;
    struct error err;
    struct check check = {truth};
    assert_int_equal(recording_open(&recording, NULL, file, &err), 0);
    recording_replay(&recording, (struct replay){on_frame, on_value, &check});
    check.warned = recording.cut_off || recording.damaged_places || recording.undecodable_blocks;
    recording_close(&recording);
    return check;
}

static void everything_is_read_back(void **state)
{
    (void)state;
    static struct truth truth;
    for (uint64_t seed = 0; seed < 20; seed++) {
        write_random_recording(&truth, seed);
        int values = 0;
        for (int i = 0; i < FRAMES * SERIES; i++)
            values += !isnan(truth.values[i / SERIES][i % SERIES]);
        struct check check = read_back(&truth, &truth.file);
        assert_int_equal(check.frames, FRAMES);
        assert_int_equal(check.values, values);
        assert_false(check.warned);
        buffer_free(&truth.file);
    }
}

static void a_cut_at_any_byte_keeps_every_whole_block(void **state)
{
    (void)state;
    static struct truth truth;
    write_random_recording(&truth, 1);
    for (size_t size = 0; size < truth.file.size; size += size < 3000 ? 1 : 7) {
        int flushed = 0;
        while (truth.written_size[flushed] <= size)
            flushed++;
        struct check check = read_back(&truth, &(struct buffer){truth.file.data, size, size});
        assert_true(check.frames >= flushed);
        bool is_between_blocks = memcmp(truth.file.data + size, BLOCK_MARKER, BLOCK_MARKER_SIZE) == 0;
        assert_int_equal(check.warned, !is_between_blocks);
    }
    buffer_free(&truth.file);
}

static void damage_costs_only_the_samples_up_to_the_next_key(void **state)
{
    (void)state;
    static struct truth truth;
    uint64_t seed = 2;
    write_random_recording(&truth, seed);
    for (int trial = 0; trial < 1500; trial++) {
        char *byte = &truth.file.data[next_random(&seed) % truth.file.size], before = *byte;
        *byte = (char)(before ^ (char)(1 + next_random(&seed) % 255));
        struct check check = read_back(&truth, &truth.file);
        *byte = before;
        assert_true(check.warned);
        assert_true(check.frames >= FRAMES - 40);
    }
    buffer_free(&truth.file);
}

static void ignore_frame(void *context, double monotonic, bool is_sample)
{
    (void)context, (void)is_sample;
    assert_true(isfinite(monotonic));
}

static void check_series(void *context, size_t series, double value)
{
    (void)value;
    assert_true(series < ((struct recording *)context)->series.count);
}

static void nonsense_with_good_checksums_is_survived(void **state)
{
    (void)state;
    static const char definitions[] =
        "{\"record\":\"series\",\"id\":\"1\",\"series\":[[\"a\",\"\",1],7,[\"b\",0,1e300]]}\n";
    for (uint64_t trial = 0; trial < 2000; trial++) {
        uint64_t seed = trial,
                 noise[4] = {next_random(&seed) & ~0xffULL, next_random(&seed), next_random(&seed), next_random(&seed)};
        struct buffer file = {0};
        struct recording recording;
        struct error err;
        block_append(&file, BLOCK_RECORDS, 0, definitions, strlen(definitions));
        block_append(&file, (enum block_type)(1 + trial % 3), 1, noise, next_random(&seed) % sizeof(noise));
        assert_int_equal(recording_open(&recording, NULL, &file, &err), 0);
        recording_replay(&recording, (struct replay){ignore_frame, check_series, &recording});
        assert_int_equal(recording.blocks, 2);
        recording_close(&recording);
        buffer_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_is_read_back),
        cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_block),
        cmocka_unit_test(damage_costs_only_the_samples_up_to_the_next_key),
        cmocka_unit_test(nonsense_with_good_checksums_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
