#include "store/follower.h"

#include "model/records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* This holds a few minutes of a large node's samples. */
#define FIRST_LOOK_BYTES ((off_t)128 << 10)

void follower_init(struct follower *follower, json_t *records, struct replay replay)
{
    *follower = (struct follower){.recording = {.source.fd = -1, .records = json_incref(records)},
                                  .decoder = {&follower->recording, replay}};
}

/* Returns the end of the last intact block, so that one that is still being written is read again. */
static off_t read_from(struct follower *follower, struct block_source source, off_t start, bool with_samples)
{
    struct walker walker = {.source = source, .window_start = start, .position = start};
    struct block_header header;
    off_t end = start;
    for (const uint8_t *payload; walker_next(&walker, &header, &payload); end = walker.position) {
        recording_take_records(&follower->recording, &header, payload);
        if (with_samples)
            decoder_take_samples(&follower->decoder, &header, payload);
    }
    walker_free(&walker);
    return end;
}

/* The writer repeats all records every few minutes, the run's first. Nothing before the last repeat is needed. */
static off_t find_start(struct follower *follower, struct block_source source)
{
    for (off_t back = FIRST_LOOK_BYTES; back < source.file_size; back *= 2) {
        read_from(follower, source, source.file_size - back, false);
        if (records_of(follower->recording.records, RECORD_RUN))
            return source.file_size - back;
    }
    return 0;
}

int follower_catch_up(struct follower *follower, const char *path)
{
    /*
     * The file is opened anew each time, which makes NFS ask the server, and follows a file that the recorder has
     * restored.
     */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        close(fd);
        errno = EINVAL;
        return -1;
    }
    struct block_source source = {fd, status.st_size};
    off_t before = follower->position;
    if (status.st_size > follower->position && status.st_size != follower->seen_size)
        follower->position = read_from(follower, source, before ? before : find_start(follower, source), true);
    follower->seen_size = status.st_size;
    follower->modified = (double)status.st_mtime;
    close(fd);
    return follower->position != before;
}

void follower_free(struct follower *follower)
{
    recording_close(&follower->recording);
    free(follower->decoder.values.items);
}
