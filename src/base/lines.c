#include "base/lines.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_BYTES ((size_t)32768)
#define LONGEST_LINE_BYTES (1 << 20)

struct line_reader {
    gzFile file;
    char *name;
    iconv_t utf16;
    bool is_utf16;
    bool started, at_end, truncated, line_ended;
    struct buffer raw;
    struct buffer text;
    size_t position;
    long number;
};

struct line_reader *line_reader_open(const char *path, struct error *err)
{
    bool is_stdin = text_equal(path, "-");
    int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = fd < 0 ? NULL : gzdopen(fd, "rb");
    if (!file) {
        error_from_errno(err, "cannot read %s", path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct line_reader *reader = xcalloc(1, sizeof(*reader));
    reader->file = file;
    reader->name = xstrdup(is_stdin ? "standard input" : path);
    return reader;
}

static int detect_encoding(struct line_reader *reader, struct error *err)
{
    const char *start = buffer_text(&reader->raw);
    const char *encoding = NULL;
    if (text_starts_with(start, "\xEF\xBB\xBF")) {
        buffer_drop_front(&reader->raw, 3);
    } else if (text_starts_with(start, "\xFF\xFE") || text_starts_with(start, "\xFE\xFF")) {
        encoding = "UTF-16";
    } else if (reader->raw.size >= 4 && !start[0] == !start[2] && !start[1] == !start[3] && !start[0] != !start[1]) {
        encoding = start[0] ? "UTF-16LE" : "UTF-16BE";
    }
    if (!encoding)
        return 0;
    reader->utf16 = iconv_open("UTF-8", encoding);
    reader->is_utf16 = (intptr_t)reader->utf16 != -1;
    return reader->is_utf16 ? 0 : error_from_errno(err, "cannot convert %s from UTF-16", reader->name);
}

static int decode(struct line_reader *reader, struct error *err)
{
    char *in = reader->raw.data;
    size_t in_left = reader->raw.size;
    if (!reader->is_utf16) {
        buffer_append(&reader->text, in, in_left);
        buffer_truncate(&reader->raw, 0);
        return 0;
    }
    size_t out_left = in_left * 2;
    char *out = buffer_reserve(&reader->text, out_left);
    /* EINVAL is a character split between two chunks: its first half stays for the next. */
    if (iconv(reader->utf16, &in, &in_left, &out, &out_left) == (size_t)-1 && errno != EINVAL)
        return error_set(err, "%s is not valid UTF-16 after line %ld", reader->name, reader->number);
    buffer_truncate(&reader->text, (size_t)(out - reader->text.data));
    buffer_drop_front(&reader->raw, reader->raw.size - in_left);
    return 0;
}

static int refill(struct line_reader *reader, struct error *err)
{
    buffer_drop_front(&reader->text, reader->position);
    reader->position = 0;

    int length = gzread(reader->file, buffer_reserve(&reader->raw, CHUNK_BYTES), CHUNK_BYTES);
    int code = Z_OK;
    gzerror(reader->file, &code);
    if (code == Z_ERRNO)
        return error_from_errno(err, "cannot read %s", reader->name);
    if (code != Z_OK && code != Z_BUF_ERROR)
        return error_set(err, "%s is a damaged gzip file", reader->name);
    reader->truncated = reader->truncated || code == Z_BUF_ERROR;
    reader->at_end = length <= 0;
    buffer_truncate(&reader->raw, reader->raw.size + (size_t)(length > 0 ? length : 0));

    if (!reader->started && detect_encoding(reader, err) < 0)
        return -1;
    reader->started = true;
    return decode(reader, err);
}

int line_reader_next(struct line_reader *reader, char **line, struct error *err)
{
    for (;;) {
        char *start = buffer_reserve(&reader->text, 0) - reader->text.size + reader->position;
        size_t left = reader->text.size - reader->position;
        size_t length = left ? strcspn(start, "\r\n") : 0;
        if (length < left && !start[length])
            return error_set(err, "%s is not a text file: line %ld holds a NUL byte", reader->name, reader->number + 1);
        if (length > LONGEST_LINE_BYTES)
            return error_set(err, "%s, line %ld is longer than 1 MiB", reader->name, reader->number + 1);

        /* One byte must follow the ending, to tell CR from CR LF. */
        if (length + 1 < left || (reader->at_end && left)) {
            reader->line_ended = length < left;
            reader->position += length + (size_t)reader->line_ended + (size_t)text_starts_with(start + length, "\r\n");
            reader->number++;
            start[length] = '\0';
            *line = start;
            return 1;
        }
        if (reader->at_end)
            return 0;
        if (refill(reader, err) < 0)
            return -1;
    }
}

long line_reader_number(const struct line_reader *reader)
{
    return reader->number;
}

bool line_reader_line_was_ended(const struct line_reader *reader)
{
    return reader->line_ended;
}

bool line_reader_was_truncated(const struct line_reader *reader)
{
    return reader->truncated;
}

void line_reader_close(struct line_reader *reader)
{
    if (!reader)
        return;
    if (reader->is_utf16)
        iconv_close(reader->utf16);
    gzclose(reader->file);
    buffer_free(&reader->raw);
    buffer_free(&reader->text);
    free(reader->name);
    free(reader);
}
