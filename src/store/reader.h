/* Reads a recording in two passes: its records when it is opened, and then its samples as a stream. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "model/records.h"
#include "store/block_scanner.h"
#include "store/profile_decoder.h"

/* This limits all of a recording's records, without those that were replaced. Each counts as its text, or as its
 * struct if that is larger. */
#define MAX_RECORD_BYTES (64 << 20)

struct series_definition {
    const char *name; /* It is NULL if the definition was lost. */
    const char *entity;
    double step;
    double steps_a_unit; /* It is used where a step is under 1. */
};

struct recording {
    struct block_source source;
    off_t offset; /* Nothing before this is read. */
    struct records *records;
    bool wants_only_the_run;
    struct text_index size_places; /* This finds a size by its record's kind and id. */
    ARRAY(size_t) record_sizes;
    size_t record_bytes;
    ARRAY(struct series_definition) series;

    size_t blocks;
    size_t damaged_places;
    size_t newer_blocks; /* These have a type or version that this release cannot read. */
    bool cut_off;
    int read_error;
    /* These two are known after a replay. */
    size_t undecodable_blocks;
    bool has_undefined_series;
};

/* Each call of `frame` is followed by the calls of `value` for that frame. Without `frame`, no samples are read. */
struct replay {
    void (*frame)(void *context, double monotonic, bool is_sample);
    void (*value)(void *context, size_t series, double value);
    void *context;
    struct profile_decoder *profile; /* It may be NULL. */
};

/* `tail` holds what could not be written to the file, or is NULL. With a tail, `path` may be NULL. */
int recording_open(struct recording *recording, const char *path, const struct buffer *tail, struct error *err);
int recording_open_at(struct recording *recording, const char *path, const struct buffer *tail, off_t offset,
                      struct error *err);
/* The caller closes the descriptor, unless it is below 0. */
int recording_open_source(struct block_source *source, const char *path, struct error *err);
void recording_replay(struct recording *recording, struct replay replay);
void recording_close(struct recording *recording);

/* The decoder makes the two passes a block at a time, for a reader that comes back as the file grows. */
struct decoder {
    struct recording *recording;
    struct replay replay;
    ARRAY(uint64_t) values; /* They are unsigned, so that no input can overflow them. The owner frees them. */
    uint64_t microseconds;
    uint32_t last_sequence;
    bool in_step;
};

/* Each ignores the other's blocks. */
void recording_take_records(struct recording *recording, const struct block_header *header, const uint8_t *payload);
void decoder_take_samples(struct decoder *decoder, const struct block_header *header, const uint8_t *payload);

/* Returns the records of the first block alone, for a quick look at many runs. The caller frees them. */
struct records recording_peek(const char *path);
/* Does the same, but spares parsing the records that cannot be that of the run itself. */
struct records recording_peek_run(const char *path);
