/* Reads a recording while it grows. It starts near the end, and then reads only what is new. */
#pragma once

#include "store/reader.h"

struct tail_reader {
    struct recording recording;
    struct decoder decoder;
    off_t position;    /* The last intact block ends here. */
    off_t seen_size;   /* The file had this size at the last reading. */
    bool has_seen_key; /* It has met a block of samples from which decoding can start. */
    double modified;   /* The file was last changed at this Unix time. */
};

/* The struct must not move afterwards. Records go into `records`, which stays the caller's. */
void tail_reader_init(struct tail_reader *reader, struct records *records, struct replay replay);
/* Returns 1 if there were new blocks, 0 if not, or -1 with errno. */
int tail_reader_catch_up(struct tail_reader *reader, const char *path);
void tail_reader_free(struct tail_reader *reader);
