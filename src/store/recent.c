#include "store/recent.h"

#include "store/profile_format.h"
#include "store/reader.h"

#include <math.h>
#include <unistd.h>

#define FIRST_READ_BYTES ((off_t)64 << 10)
#define FEWEST_MINUTES 2
#define FEWEST_SAMPLES 20
/* A profile's slice needs the definitions of its generation, which ends only with a slice. */
#define DEFINITIONS_SECONDS (LONGEST_GENERATION_SECONDS + 60)

struct extent {
    double first, last, interval;
    bool has_records, has_profile;
};

double recent_seconds(double interval)
{
    return 60 * fmax(FEWEST_MINUTES, ceil(FEWEST_SAMPLES * interval / 60));
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    (void)is_sample;
    struct extent *extent = context;
    extent->first = fmin(extent->first, monotonic);
    extent->last = fmax(extent->last, monotonic);
}

static struct extent extent_from(struct block_source source, off_t offset)
{
    struct extent extent = {NAN, NAN};
    struct records records = {0};
    /* The decoder's recording defines no series, so it delivers no value. */
    struct recording described = {.source.fd = -1, .records = &records}, undefined = {0};
    struct decoder decoder = {&undefined, {on_frame, NULL, &extent}};
    struct block_scanner scanner = {.source = source, .window_start = offset, .position = offset};
    struct block_header header;
    for (const uint8_t *payload; scanner_next(&scanner, &header, &payload);) {
        if (!records.of.run.count)
            recording_take_records(&described, &header, payload);
        decoder_take_samples(&decoder, &header, payload);
        extent.has_profile |= header.type == BLOCK_PROFILE;
    }
    /* The writer repeats all records every few minutes, the run's first. */
    extent.has_records = records.of.run.count;
    extent.interval = RECORD_ONLY(&records, run)->interval_seconds;
    scanner_free(&scanner);
    free(decoder.values.items);
    described.records = NULL;
    recording_close(&described);
    records_free(&records);
    return extent;
}

static struct recent_part search_backwards(struct block_source source)
{
    for (off_t back = FIRST_READ_BYTES;; back *= 2) {
        off_t offset = back < source.file_size ? source.file_size - back : 0;
        struct extent extent = extent_from(source, offset);
        double from = extent.last - recent_seconds(extent.interval);
        if (!offset || (extent.has_records && extent.first < from - (extent.has_profile ? DEFINITIONS_SECONDS : 0)))
            return (struct recent_part){offset, from};
    }
}

struct recent_part recent_part_find(const char *path)
{
    struct block_source source = {.fd = -1};
    bool is_open = recording_open_source(&source, path, &(struct error){0}) == 0;
    struct recent_part part = is_open ? search_backwards(source) : (struct recent_part){0, NAN};
    if (source.fd >= 0)
        close(source.fd);
    return part;
}
