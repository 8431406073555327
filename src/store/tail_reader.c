#include "store/tail_reader.h"

#include "model/records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* This holds a few minutes of a large node's samples. */
#define FIRST_READ_BYTES ((off_t)128 << 10)

void tail_reader_init(struct tail_reader *reader, struct records *records, struct replay replay)
{
    *reader = (struct tail_reader){.recording = {.source.fd = -1, .records = records},
                                   .decoder = {&reader->recording, replay}};
}

/* Returns the end of the last intact block, so that one that is still being written is read again. */
static off_t read_from(struct tail_reader *reader, struct block_source source, off_t start, bool with_samples)
{
    struct block_scanner scanner = {.source = source, .window_start = start, .position = start};
    struct block_header header;
    off_t end = start;
    for (const uint8_t *payload; scanner_next(&scanner, &header, &payload); end = scanner.position) {
        recording_take_records(&reader->recording, &header, payload);
        reader->has_seen_key |= header.type == BLOCK_SAMPLES && header.size && !*payload;
        if (with_samples)
            decoder_take_samples(&reader->decoder, &header, payload);
    }
    scanner_free(&scanner);
    return end;
}

/* The writer repeats all records every few minutes, the run's first. Nothing is needed before that, and before the
 * last block of samples that depends on no other. */
static off_t find_start(struct tail_reader *reader, struct block_source source)
{
    for (off_t back = FIRST_READ_BYTES; back < source.file_size; back *= 2) {
        read_from(reader, source, source.file_size - back, false);
        if (reader->recording.records->of.run.count && reader->has_seen_key)
            return source.file_size - back;
    }
    return 0;
}

int tail_reader_catch_up(struct tail_reader *reader, const char *path)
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
    off_t before = reader->position;
    if (status.st_size > reader->position && status.st_size != reader->seen_size)
        reader->position = read_from(reader, source, before ? before : find_start(reader, source), true);
    reader->seen_size = status.st_size;
    reader->modified = (double)status.st_mtime;
    close(fd);
    return reader->position != before;
}

void tail_reader_free(struct tail_reader *reader)
{
    reader->recording.records = NULL;
    recording_close(&reader->recording);
    free(reader->decoder.values.items);
}
