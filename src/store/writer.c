#include "store/writer.h"

#include "base/file.h"
#include "base/varint.h"
#include "model/records_json.h"
#include "store/block.h"
#include "store/compression.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

/* These two bound what one damaged block can take with it. */
#define MAX_BLOCKS_BETWEEN_KEYS 10
#define MAX_BYTES_BETWEEN_KEYS 4096
#define FIRST_REPEAT_SECONDS 2.0
#define REPEAT_SECONDS 300.0
#define SYNC_SECONDS 30.0
#define MAX_UNWRITTEN_BYTES (512UL * 1024)
#define LARGEST_PLAIN_RECORDS 512
/* With these, neither MAX_SERIES definitions nor a frame of that many values overfills a block. */
#define MAX_SERIES_A_RECORD 512
#define FULL_BLOCK_BYTES (1UL << 20)
#define LARGEST_VALUE 0x1p59

struct writer {
    int fd;
    int error;
    uint32_t sequence;
    struct buffer unwritten;

    struct records records; /* All records are kept, to be repeated. */
    struct buffer new_records;
    double next_repeat, next_sync;
    struct aiocb sync;
    bool syncing;

    struct buffer frames;
    double oldest_frame;
    bool frames_start_at_key;
    size_t blocks_since_key, bytes_since_key;
    uint32_t last_samples_sequence;
    int64_t last_microseconds;
    ARRAY(int64_t) last_values;
};

struct writer *writer_new(int fd)
{
    struct writer *writer = xcalloc(1, sizeof(*writer));
    writer->fd = fd;
    writer->oldest_frame = INFINITY;
    writer->next_repeat = writer->next_sync = NAN;
    return writer;
}

static bool sync_is_under_way(struct writer *writer)
{
    writer->syncing = writer->syncing && aio_error(&writer->sync) == EINPROGRESS;
    return writer->syncing;
}

void writer_free(struct writer *writer)
{
    while (sync_is_under_way(writer))
        aio_suspend((const struct aiocb *[]){&writer->sync}, 1, NULL);
    records_free(&writer->records);
    buffer_free(&writer->unwritten);
    buffer_free(&writer->new_records);
    buffer_free(&writer->frames);
    free(writer->last_values.items);
    free(writer);
}

void writer_take_records(struct writer *writer, struct records *records)
{
    records_append_lines(&writer->new_records, records);
    records_merge(&writer->records, records);
    records_free(records);
}

static void define_new_series(struct writer *writer, struct readings *readings)
{
    size_t first = writer->last_values.count, end = first + MAX_SERIES_A_RECORD;
    end = end < readings->series.count ? end : readings->series.count;
    char id[24];
    snprintf(id, sizeof(id), "%zu", first);
    struct series_record *record = RECORD_PUT(&readings->records, series, id);
    for (size_t i = first; i < end; i++) {
        const struct reading *reading = &readings->series.items[i];
        const struct metric *metric = &metric_table[reading->metric];
        *ARRAY_PUSH(record->series) =
            (struct series_entry){true, xstrdup(metric->name), xstrdup(reading->entity), metric->step};
    }
    ARRAY_RESERVE(writer->last_values, end);
    writer->last_values.count = end;
}

static void start_frames(struct writer *writer, double monotonic)
{
    writer->oldest_frame = monotonic;
    writer->frames_start_at_key = writer->blocks_since_key == 0;
    if (!writer->frames_start_at_key)
        return;
    writer->last_microseconds = 0;
    ARRAY_EACH (value, writer->last_values)
        *value = 0;
}

static void append_token(struct buffer *out, enum token_kind kind, uint64_t argument)
{
    varint_append(out, argument << 2 | kind);
}

static void append_values(struct writer *writer, const struct readings *readings)
{
    enum token_kind run_kind = TOKEN_ABSENT;
    uint64_t run_length = 0;
    for (size_t i = 0; i < readings->series.count; i++) {
        const struct reading *reading = &readings->series.items[i];
        enum token_kind kind = TOKEN_ABSENT;
        int64_t change = 0;
        if (reading->fresh && isfinite(reading->value)) {
            double steps = reading->value / metric_table[reading->metric].step;
            change = llround(fmax(fmin(steps, LARGEST_VALUE), -LARGEST_VALUE)) - writer->last_values.items[i];
            writer->last_values.items[i] += change;
            kind = change ? TOKEN_CHANGE : TOKEN_UNCHANGED;
        }
        if (run_length && kind != run_kind) {
            append_token(&writer->frames, run_kind, run_length);
            run_length = 0;
        }
        run_kind = kind;
        if (kind == TOKEN_CHANGE)
            append_token(&writer->frames, kind, zigzag_encode(change));
        else
            run_length++;
    }
    if (run_length && run_kind == TOKEN_UNCHANGED)
        append_token(&writer->frames, run_kind, run_length);
    append_token(&writer->frames, TOKEN_END, 0);
}

static bool has_fresh_value(const struct readings *readings)
{
    ARRAY_EACH (reading, readings->series)
        if (reading->fresh)
            return true;
    return false;
}

void writer_add_readings(struct writer *writer, struct readings *readings, double monotonic, bool is_sample)
{
    while (writer->last_values.count < readings->series.count)
        define_new_series(writer, readings);
    writer_take_records(writer, &readings->records);

    if (is_sample || has_fresh_value(readings)) {
        if (!writer->frames.size)
            start_frames(writer, monotonic);
        int64_t microseconds = llround(monotonic * 1e6);
        varint_append(&writer->frames, zigzag_encode(microseconds - writer->last_microseconds) << 1 | !is_sample);
        writer->last_microseconds = microseconds;
        append_values(writer, readings);
    }
    readings_settle(readings);
    if (writer->frames.size > FULL_BLOCK_BYTES)
        writer_flush(writer, monotonic);
}

double writer_oldest_frame(const struct writer *writer)
{
    return writer->oldest_frame;
}

static void queue_block(struct writer *writer, enum block_type type, const struct buffer *payload)
{
    block_append(&writer->unwritten, type, writer->sequence++, payload->data, payload->size);
}

void writer_add_profile(struct writer *writer, const uint8_t *payload, size_t size)
{
    block_append(&writer->unwritten, BLOCK_PROFILE, writer->sequence++, payload, size);
}

static void queue_records(struct writer *writer, const struct buffer *lines)
{
    for (size_t start = 0; start < lines->size;) {
        size_t least = lines->size - start < FULL_BLOCK_BYTES ? lines->size - start : FULL_BLOCK_BYTES;
        const char *last_newline = strchr(lines->data + start + least - 1, '\n');
        struct buffer part = {lines->data + start, (size_t)(last_newline + 1 - lines->data) - start}, packed = {0};
        if (part.size > LARGEST_PLAIN_RECORDS && compression_pack(&part, &packed))
            queue_block(writer, BLOCK_DEFLATED_RECORDS, &packed);
        else
            queue_block(writer, BLOCK_RECORDS, &part);
        buffer_free(&packed);
        start += part.size;
    }
}

/* The records are repeated, so that damage to the first copy of a definition does not cost the whole run. */
static void queue_all_records(struct writer *writer)
{
    struct buffer lines = {0};
    records_append_lines(&lines, &writer->records);
    queue_records(writer, &lines);
    buffer_free(&lines);
}

static void queue_frames(struct writer *writer)
{
    struct buffer *frames = &writer->frames;
    size_t size = frames->size;
    /* The link goes in front. It is built in place, because nothing is allocated for a sample. */
    varint_append(frames, writer->frames_start_at_key ? 0 : writer->sequence - writer->last_samples_sequence);
    char link[10];
    size_t link_size = frames->size - size;
    memcpy(link, frames->data + size, link_size);
    memmove(frames->data + link_size, frames->data, size);
    memcpy(frames->data, link, link_size);

    writer->last_samples_sequence = writer->sequence;
    queue_block(writer, BLOCK_SAMPLES, frames);
    writer->bytes_since_key += writer->frames_start_at_key ? 0 : size;
    if (++writer->blocks_since_key >= MAX_BLOCKS_BETWEEN_KEYS || writer->bytes_since_key > MAX_BYTES_BETWEEN_KEYS)
        writer->blocks_since_key = writer->bytes_since_key = 0;
    buffer_truncate(frames, 0);
    writer->oldest_frame = INFINITY;
}

static void write_out(struct writer *writer)
{
    if (writer->fd < 0)
        return;
    errno = ENOSPC;
    buffer_drop_front(&writer->unwritten, file_write_all(writer->fd, writer->unwritten.data, writer->unwritten.size));
    if (writer->unwritten.size && !writer->error)
        writer->error = errno;
    if (writer->unwritten.size > MAX_UNWRITTEN_BYTES) {
        buffer_truncate(&writer->unwritten, 0);
        writer->blocks_since_key = writer->bytes_since_key = 0;
        queue_all_records(writer);
    }
}

/* The sync runs in the background, since it can take seconds on a busy disk. */
static void start_sync(struct writer *writer)
{
    if (writer->fd < 0 || sync_is_under_way(writer))
        return;
    writer->sync = (struct aiocb){.aio_fildes = writer->fd, .aio_sigevent.sigev_notify = SIGEV_NONE};
    writer->syncing = aio_fsync(O_DSYNC, &writer->sync) == 0;
}

void writer_flush(struct writer *writer, double monotonic)
{
    if (isnan(writer->next_repeat)) {
        writer->next_repeat = monotonic + FIRST_REPEAT_SECONDS;
        writer->next_sync = monotonic + SYNC_SECONDS;
    }
    if (writer->new_records.size) {
        queue_records(writer, &writer->new_records);
        buffer_free(&writer->new_records);
    }
    if (writer->frames.size)
        queue_frames(writer);
    if (monotonic >= writer->next_repeat) {
        queue_all_records(writer);
        writer->next_repeat = monotonic + REPEAT_SECONDS;
    }
    write_out(writer);
    if (monotonic >= writer->next_sync) {
        start_sync(writer);
        writer->next_sync = monotonic + SYNC_SECONDS;
    }
}

int writer_error(const struct writer *writer)
{
    return writer->error;
}

void writer_forget_error(struct writer *writer)
{
    writer->error = 0;
}

const struct buffer *writer_unwritten(const struct writer *writer)
{
    return &writer->unwritten;
}
