/* Targets for a reader alone. The summary and the formats cost far more, so without them many more inputs are tried. */
#include "cli/input/readers.h"
#include "fuzz.h"
#include "import/codecarbon/codecarbon.h"
#include "import/gpu_log/gpu_log.h"
#include "store/reader.h"

#include <string.h>

void repair_blocks(struct buffer *out, const char *data, const char *end)
{
    while (data < end) {
        const char *next = memmem(data + 1, (size_t)(end - data) - 1, BLOCK_MARKER, BLOCK_MARKER_SIZE);
        size_t size = (size_t)((next ? next : end) - data);
        if (size >= BLOCK_HEADER_SIZE && memcmp(data, BLOCK_MARKER, BLOCK_MARKER_SIZE) == 0 && data[5] == BLOCK_VERSION)
            block_append(out, (enum block_type)data[4], (uint8_t)data[8], data + BLOCK_HEADER_SIZE,
                         size - BLOCK_HEADER_SIZE);
        else
            buffer_append(out, data, size);
        data += size;
    }
}

static void take_frame(void *context, double monotonic, bool is_sample)
{
    (void)context, (void)monotonic, (void)is_sample;
}

/* Callers index by the series, so it must be one that is defined. */
static void take_value(void *context, size_t series, double value)
{
    const struct recording *recording = context;
    (void)value;
    if (series >= recording->series.count || !recording->series.items[series].name)
        abort();
}

bool fuzz_blocks(const struct buffer *input)
{
    struct buffer repaired = {0};
    struct recording recording;
    struct error err = {0};
    repair_blocks(&repaired, input->data, input->data + input->size);
    bool is_read = accepted(recording_open(&recording, NULL, &repaired, &err), &err);
    if (is_read) {
        recording_replay(&recording, (struct replay){take_frame, take_value, &recording});
        is_read = recording.blocks > 0;
        recording_close(&recording);
    }
    buffer_free(&repaired);
    return is_read;
}

bool fuzz_gpu_log_rows(const struct buffer *input)
{
    struct run run;
    struct error err = {0};
    struct import_file file;
    struct codecarbon_results results = {0};
    const struct import_options options = {0};
    scratch_write("input", input->data, input->size);
    run_init(&run);
    bool is_read = accepted(reader_open_text(&file, "input", &options, &err), &err) &&
                   accepted(reader_load_text(&run, &results, &file, &err), &err);
    run_free(&run);
    codecarbon_free(&results);
    import_close(&file);
    return is_read;
}
