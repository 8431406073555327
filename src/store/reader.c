#include "store/reader.h"

#include "base/json.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/varint.h"
#include "model/readings.h"
#include "model/records_json.h"
#include "store/compression.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Deflated, a small file could hold gigabytes of records. `kind` is NULL if it is unknown. */
static void count_bytes(struct recording *recording, const json_t *record, const struct field *kind, size_t size)
{
    if (kind && kind->type()->size > size)
        size = kind->type()->size;
    char *key = xformat("%s\n%s", json_text_at(record, "record", ""), json_text_at(record, "id", ""));
    size_t place = text_index_add(&recording->size_places, key, recording->record_sizes.count);
    free(key);
    if (place == recording->record_sizes.count)
        *ARRAY_PUSH(recording->record_sizes) = 0;
    recording->record_bytes += size - recording->record_sizes.items[place];
    recording->record_sizes.items[place] = size;
}

static void take_lines(struct recording *recording, const char *text, size_t size)
{
    for (const char *end = text + size, *newline;
         recording->record_bytes <= MAX_RECORD_BYTES && (newline = memchr(text, '\n', (size_t)(end - text)));
         text = newline + 1) {
        if (recording->wants_only_the_run && !memmem(text, (size_t)(newline - text), "\"run\"", strlen("\"run\"")))
            continue;
        json_t *record = json_loadb(text, (size_t)(newline - text), 0, NULL);
        count_bytes(recording, record, records_take_json(recording->records, record), (size_t)(newline - text));
        json_decref(record);
    }
}

static void take_deflated_lines(struct recording *recording, const uint8_t *payload, size_t size)
{
    struct buffer plain = {0};
    if (compression_unpack(payload, size, BLOCK_LARGEST_PAYLOAD, &plain))
        take_lines(recording, buffer_text(&plain), plain.size);
    buffer_free(&plain);
}

/* Returns false for a block from a later release. */
static bool take_records(struct recording *recording, const struct block_header *header, const uint8_t *payload)
{
    if (header->version != BLOCK_VERSION)
        return false;
    if (header->type == BLOCK_RECORDS)
        take_lines(recording, (const char *)payload, header->size);
    else if (header->type == BLOCK_DEFLATED_RECORDS)
        take_deflated_lines(recording, payload, header->size);
    else
        return header->type == BLOCK_SAMPLES || header->type == BLOCK_PROFILE;
    return true;
}

/* The writer repeats all records, mostly unchanged, and parsing them again would take as long as the samples do. */
static bool repeats_last_records(struct buffer *last, const struct block_header *header, const uint8_t *payload)
{
    if (header->version != BLOCK_VERSION || (header->type != BLOCK_RECORDS && header->type != BLOCK_DEFLATED_RECORDS))
        return false;
    if (last->size == header->size && memcmp(buffer_text(last), payload, header->size) == 0)
        return true;
    buffer_truncate(last, 0);
    buffer_append(last, payload, header->size);
    return false;
}

static void collect_definitions(struct recording *recording)
{
    ARRAY_EACH (record, recording->records->of.series) {
        const char *cursor = record->id;
        uint64_t first;
        if (!scan_u64(&cursor, &first) || first >= MAX_SERIES)
            continue;
        ARRAY_EACH (entry, record->series) {
            size_t number = first + (size_t)(entry - record->series.items);
            if (number >= MAX_SERIES || !(entry->step > 0))
                continue;
            ARRAY_RESERVE(recording->series, number + 1);
            if (number >= recording->series.count)
                recording->series.count = number + 1;
            recording->series.items[number] = (struct series_definition){entry->metric, text_or(entry->entity, ""),
                                                                         entry->step, round(1 / entry->step)};
        }
    }
}

int recording_open_source(struct block_source *source, const char *path, struct error *err)
{
    struct stat status;
    /* Without O_NONBLOCK, a named pipe among the recordings would hang the reader. */
    source->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source->fd < 0 || fstat(source->fd, &status) < 0)
        return error_from_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, "cannot read %s: it is not a regular file", path);
    source->file_size = status.st_size;
    return 0;
}

static struct block_scanner scanner_of(const struct recording *recording)
{
    return (struct block_scanner){
        .source = recording->source, .window_start = recording->offset, .position = recording->offset};
}

int recording_open(struct recording *recording, const char *path, const struct buffer *tail, struct error *err)
{
    return recording_open_at(recording, path, tail, 0, err);
}

int recording_open_at(struct recording *recording, const char *path, const struct buffer *tail, off_t offset,
                      struct error *err)
{
    *recording = (struct recording){
        .source = {.fd = -1, .tail = tail}, .offset = offset, .records = xcalloc(1, sizeof(struct records))};
    if (path && recording_open_source(&recording->source, path, err) < 0) {
        recording_close(recording);
        return -1;
    }
    struct block_scanner scanner = scanner_of(recording);
    struct block_header header;
    const uint8_t *payload;
    struct buffer last_records = {0};
    size_t damage_seen = 0, gaps = 0;
    for (uint32_t expected = 0; scanner_next(&scanner, &header, &payload); expected = header.sequence + 1) {
        if (recording->record_bytes > MAX_RECORD_BYTES)
            break;
        recording->blocks++;
        if (!repeats_last_records(&last_records, &header, payload))
            recording->newer_blocks += !take_records(recording, &header, payload);
        /* Sequence 0 is a new writer. Any other jump that no damage explains is blocks that were never written. */
        gaps += header.sequence != expected && header.sequence != 0 && scanner.damaged_places == damage_seen;
        damage_seen = scanner.damaged_places;
    }
    recording->damaged_places = scanner.damaged_places + gaps;
    recording->cut_off = scanner.cut_off;
    recording->read_error = scanner.read_error;
    scanner_free(&scanner);
    buffer_free(&last_records);
    if (recording->record_bytes > MAX_RECORD_BYTES) {
        recording_close(recording);
        return error_set(err, "cannot read %s: it has more than %d MiB of records", path ? path : "the recording",
                         MAX_RECORD_BYTES >> 20);
    }
    collect_definitions(recording);
    return 0;
}

void recording_take_records(struct recording *recording, const struct block_header *header, const uint8_t *payload)
{
    if (header->type == BLOCK_SAMPLES || header->type == BLOCK_PROFILE || !take_records(recording, header, payload))
        return;
    /* The definitions point into records, which may just have been replaced. */
    ARRAY_EACH (definition, recording->series)
        definition->name = NULL;
    collect_definitions(recording);
}

static void deliver(struct decoder *decoder, size_t series)
{
    struct recording *recording = decoder->recording;
    if (series >= recording->series.count || !recording->series.items[series].name) {
        recording->has_undefined_series = true;
        return;
    }
    const struct series_definition *definition = &recording->series.items[series];
    double steps = (double)(int64_t)decoder->values.items[series];
    /* Dividing by 100 gives the double nearest to the decimal; multiplying by 0.01 may not. */
    decoder->replay.value(decoder->replay.context, series,
                          definition->step < 1 ? steps / definition->steps_a_unit : steps * definition->step);
}

static bool decode_values(struct decoder *decoder, const uint8_t **cursor, const uint8_t *end)
{
    size_t series = 0;
    for (uint64_t token; varint_read(cursor, end, &token);) {
        enum token_kind kind = (enum token_kind)(token & 3);
        uint64_t count = kind == TOKEN_CHANGE ? 1 : token >> 2;
        if (kind == TOKEN_END || count > MAX_SERIES - series)
            return kind == TOKEN_END;
        if (series + count > decoder->values.capacity)
            ARRAY_RESERVE(decoder->values, series + count);
        if (kind == TOKEN_CHANGE)
            decoder->values.items[series] += (uint64_t)zigzag_decode(token >> 2);
        for (size_t i = 0; i < count && kind != TOKEN_ABSENT; i++)
            deliver(decoder, series + i);
        series += count;
    }
    return false;
}

static bool decode_frames(struct decoder *decoder, const uint8_t *cursor, const uint8_t *end)
{
    for (uint64_t head; cursor < end;) {
        if (!varint_read(&cursor, end, &head))
            return false;
        decoder->microseconds += (uint64_t)zigzag_decode(head >> 1);
        decoder->replay.frame(decoder->replay.context, (double)(int64_t)decoder->microseconds / 1e6, !(head & 1));
        if (!decode_values(decoder, &cursor, end))
            return false;
    }
    return true;
}

void decoder_take_samples(struct decoder *decoder, const struct block_header *header, const uint8_t *payload)
{
    if (header->type != BLOCK_SAMPLES || header->version != BLOCK_VERSION)
        return;
    const uint8_t *cursor = payload, *end = payload + header->size;
    uint64_t link;
    bool has_link = varint_read(&cursor, end, &link);
    if (has_link && link == 0) {
        if (decoder->values.items)
            memset(decoder->values.items, 0, decoder->values.capacity * sizeof(*decoder->values.items));
        decoder->microseconds = 0;
        decoder->in_step = true;
    } else {
        decoder->in_step = decoder->in_step && has_link && header->sequence - decoder->last_sequence == link;
    }
    decoder->in_step = decoder->in_step && decode_frames(decoder, cursor, end);
    decoder->recording->undecodable_blocks += !decoder->in_step;
    decoder->last_sequence = header->sequence;
}

void recording_replay(struct recording *recording, struct replay replay)
{
    struct decoder decoder = {.recording = recording, .replay = replay};
    struct block_scanner scanner = scanner_of(recording);
    struct block_header header;
    recording->undecodable_blocks = 0;
    for (const uint8_t *payload; scanner_next(&scanner, &header, &payload);) {
        if (replay.frame)
            decoder_take_samples(&decoder, &header, payload);
        if (replay.profile && header.type == BLOCK_PROFILE && header.version == BLOCK_VERSION)
            profile_decoder_take(replay.profile, payload, header.size);
    }
    scanner_free(&scanner);
    free(decoder.values.items);
}

void recording_close(struct recording *recording)
{
    if (recording->source.fd >= 0)
        close(recording->source.fd);
    if (recording->records)
        records_free(recording->records);
    free(recording->records);
    text_index_free(&recording->size_places);
    free(recording->record_sizes.items);
    free(recording->series.items);
    *recording = (struct recording){.source.fd = -1};
}

static struct records peek(const char *path, bool wants_only_the_run)
{
    struct records records = {0};
    struct recording first = {.source.fd = -1, .records = &records, .wants_only_the_run = wants_only_the_run};
    bool is_open = recording_open_source(&first.source, path, &(struct error){0}) == 0;
    struct block_scanner scanner = {.source = first.source};
    struct block_header header;
    const uint8_t *payload;
    if (is_open && scanner_next(&scanner, &header, &payload))
        take_records(&first, &header, payload);
    scanner_free(&scanner);
    first.records = NULL;
    recording_close(&first);
    return records;
}

struct records recording_peek(const char *path)
{
    return peek(path, false);
}

struct records recording_peek_run(const char *path)
{
    return peek(path, true);
}
