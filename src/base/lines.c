#include "base/lines.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_BYTES ((size_t)32768)
#define LONGEST_LINE_BYTES (1 << 20)
#define WIDEST_CHARACTER_BYTES 4

struct line_reader {
    gzFile file;
    char *name;
    const char *encoding;
    iconv_t converter; /* It is NULL until a byte needs it. */
    bool is_log, has_started, at_end, truncated;
    bool has_carriage_return; /* Without one in `text`, a quicker search finds the end of a line. */
    bool is_invalid;          /* What follows `text` is not in the encoding. */
    bool line_ended, line_ended_in_zeros, line_follows_zeros;
    size_t zeros; /* `text` ends with a run of this many zero bytes. */
    struct buffer raw;
    struct buffer text; /* One zero byte stands for each run of zero bytes. */
    size_t position;
    long number;
};

static void note_carriage_returns(struct line_reader *reader)
{
    reader->has_carriage_return = memchr(buffer_text(&reader->text), '\r', reader->text.size) != NULL;
}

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
    reader->encoding = "UTF-8";
    return reader;
}

struct line_reader *line_reader_open_log(const char *path, const char *encoding, struct error *err)
{
    struct line_reader *reader = line_reader_open(path, err);
    if (reader) {
        reader->is_log = true;
        reader->encoding = encoding ? encoding : reader->encoding;
    }
    return reader;
}

struct line_reader *line_reader_open_text(const char *text)
{
    struct line_reader *reader = xcalloc(1, sizeof(*reader));
    reader->name = xstrdup("the text");
    reader->at_end = true;
    buffer_add(&reader->text, text);
    note_carriage_returns(reader);
    return reader;
}

static iconv_t open_converter(const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter == -1 ? NULL : converter;
}

bool line_reader_knows_encoding(const char *encoding)
{
    iconv_t converter = *encoding ? open_converter(encoding) : NULL;
    if (converter)
        iconv_close(converter);
    return converter != NULL;
}

static void take_byte_order_mark(struct line_reader *reader)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *encoding;
    } marks[] = {{"\xEF\xBB\xBF", 3, "UTF-8"},
                 {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (reader->raw.size >= marks[i].size && memcmp(reader->raw.data, marks[i].bytes, marks[i].size) == 0) {
            reader->encoding = marks[i].encoding;
            buffer_drop_front(&reader->raw, marks[i].size);
            return;
        }
    }
}

static bool is_ascii(const struct buffer *bytes)
{
    uint64_t all = 0, word;
    size_t i = 0;
    for (; i + sizeof(word) <= bytes->size; i += sizeof(word)) {
        memcpy(&word, bytes->data + i, sizeof(word));
        all |= word;
    }
    for (; i < bytes->size; i++)
        all |= (unsigned char)bytes->data[i];
    return !(all & 0x8080808080808080U);
}

static int decode(struct line_reader *reader, struct error *err)
{
    char *in = reader->raw.data;
    size_t in_left = reader->raw.size, out_left = in_left * 4;
    /* UTF-8 needs only a check. ASCII passes it, and iconv would take longer than a log takes to parse. Settings and
     * lists of hosts go without, since their readers check each value, and a comment may hold anything. */
    if (text_equal(reader->encoding, "UTF-8") && (!reader->is_log || is_ascii(&reader->raw))) {
        buffer_append(&reader->text, in, in_left);
        buffer_truncate(&reader->raw, 0);
        return 0;
    }
    if (!reader->converter && !(reader->converter = open_converter(reader->encoding)))
        return error_from_errno(err, "cannot convert %s from %s", reader->name, reader->encoding);
    char *out = buffer_reserve(&reader->text, out_left);
    /* A character that is split between two chunks stays for the next. */
    reader->is_invalid = iconv(reader->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;
    buffer_truncate(&reader->text, (size_t)(out - reader->text.data));
    buffer_drop_front(&reader->raw, reader->raw.size - in_left);
    return 0;
}

/* Text of wider characters is valid UTF-8 too, but has zeros between its letters from the first line on. */
static bool may_have_zeros(const struct line_reader *reader, const char *end)
{
    return reader->is_log && (reader->zeros >= WIDEST_CHARACTER_BYTES || reader->number ||
                              memchr(reader->text.data, '\n', (size_t)(end - reader->text.data)));
}

/* A run may be gigabytes long, so it is shortened as it is read. */
static void shorten_zeros(struct line_reader *reader, size_t start)
{
    char *from = reader->text.data + start, *end = reader->text.data + reader->text.size, *to = from;
    if (!reader->zeros && !memchr(from, '\0', (size_t)(end - from)))
        return;
    for (; from < end; from++) {
        if (*from && reader->zeros && !may_have_zeros(reader, to)) {
            reader->is_invalid = true;
            to -= to > reader->text.data;
            break;
        }
        if (*from || !reader->zeros)
            *to++ = *from;
        reader->zeros = *from ? 0 : reader->zeros + 1;
    }
    buffer_truncate(&reader->text, (size_t)(to - reader->text.data));
}

static int refuse_encoding(const struct line_reader *reader, struct error *err)
{
    long line = reader->number + 1;
    for (size_t i = reader->position; i < reader->text.size; i++)
        line += reader->text.data[i] == '\n';
    error_set(err, "%s is not %s text: line %ld holds %s", reader->name, reader->encoding, line,
              reader->zeros ? "a zero byte" : "bytes that are no character");
    return error_advise(err, EILSEQ,
                        reader->is_log ? "If it is text in another encoding, name that with --encoding, such as "
                                         "utf-16le or windows-1252. 'iconv -l' lists the names."
                                       : "Save it as UTF-8.");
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

    if (!reader->has_started)
        take_byte_order_mark(reader);
    reader->has_started = true;
    size_t start = reader->text.size;
    if (decode(reader, err) < 0)
        return -1;
    shorten_zeros(reader, start);
    note_carriage_returns(reader);
    /* Only a log may have been cut off within a character. */
    bool ends_badly = reader->at_end && !reader->is_log && (reader->raw.size || reader->zeros);
    return reader->is_invalid || ends_badly ? refuse_encoding(reader, err) : 0;
}

int line_reader_next(struct line_reader *reader, char **line, struct error *err)
{
    for (;;) {
        size_t left = reader->text.size - reader->position;
        char *start = left ? reader->text.data + reader->position : NULL;
        size_t length = !left                         ? 0
                        : reader->has_carriage_return ? strcspn(start, "\r\n")
                                                      : (size_t)(strchrnul(start, '\n') - start);
        if (length > LONGEST_LINE_BYTES)
            return error_set(err, "%s, line %ld is longer than 1 MiB", reader->name, reader->number + 1);

        /* One byte must follow the ending, to tell CR from CR LF. */
        if (length + 1 < left || (reader->at_end && left)) {
            reader->line_follows_zeros = reader->line_ended_in_zeros;
            reader->line_ended = start[length] != '\0';
            reader->line_ended_in_zeros = length < left && !start[length];
            reader->position += length + (length < left) + (start[length] == '\r' && start[length + 1] == '\n');
            /* An editor shows the text on both sides of the zeros as one line. */
            reader->number += !reader->line_follows_zeros;
            start[length] = '\0';
            *line = start;
            return 1;
        }
        if (reader->at_end) {
            reader->line_follows_zeros = reader->line_ended_in_zeros;
            reader->line_ended_in_zeros = false;
            return 0;
        }
        if (refill(reader, err) < 0)
            return -1;
    }
}

long line_reader_offer(struct line_reader *reader, bool (*take)(void *context, const char *line), void *context)
{
    if (!reader->line_ended)
        return 0;
    char *start = reader->text.data + reader->position;
    long taken = 0;
    for (char *ending; *(ending = strchrnul(start, '\n')); start = ending + 1, taken++) {
        char *end = ending - (ending > start && ending[-1] == '\r'), own = *end;
        *end = '\0';
        if ((reader->has_carriage_return && strchr(start, '\r')) || !take(context, start)) {
            *end = own;
            break;
        }
    }
    reader->position = (size_t)(start - reader->text.data);
    reader->number += taken;
    reader->line_follows_zeros = reader->line_follows_zeros && !taken;
    return taken;
}

int line_reader_next_part(struct line_reader *reader, struct buffer *out, struct error *err)
{
    while (reader->position == reader->text.size) {
        if (reader->at_end)
            return 0;
        if (refill(reader, err) < 0)
            return -1;
    }
    const char *start = reader->text.data + reader->position;
    size_t length = strcspn(start, "\n");
    bool has_ending = reader->position + length < reader->text.size;
    reader->number += reader->line_ended || !reader->number;
    reader->line_ended = start[length] == '\n';
    reader->line_follows_zeros = reader->line_ended_in_zeros;
    reader->line_ended_in_zeros = has_ending && !reader->line_ended;
    buffer_append(out, start, length + reader->line_ended);
    reader->position += length + has_ending;
    return 1;
}

char *line_reader_peek(struct line_reader *reader, size_t bytes, struct error *err)
{
    while (!reader->at_end && reader->text.size - reader->position < bytes)
        if (refill(reader, err) < 0)
            return NULL;
    const char *from = buffer_text(&reader->text) + reader->position;
    const char *end = buffer_text(&reader->text) + reader->text.size;
    char *copy = xmalloc((size_t)(end - from) + 1), *to = copy;
    for (; from < end; from++)
        if (*from != '\r' || from[1] != '\n')
            *to++ = (char)(*from && *from != '\r' ? *from : '\n');
    char *last_ending = reader->at_end ? NULL : memrchr(copy, '\n', (size_t)(to - copy));
    *(last_ending ? last_ending + 1 : to) = '\0';
    return copy;
}

long line_reader_number(const struct line_reader *reader)
{
    return reader->number;
}

bool line_reader_line_was_ended(const struct line_reader *reader)
{
    return reader->line_ended;
}

bool line_reader_line_follows_zeros(const struct line_reader *reader)
{
    return reader->line_follows_zeros;
}

bool line_reader_line_is_whole(const struct line_reader *reader)
{
    return reader->line_ended && !reader->line_follows_zeros;
}

bool line_reader_was_truncated(const struct line_reader *reader)
{
    return reader->truncated;
}

void line_reader_close(struct line_reader *reader)
{
    if (!reader)
        return;
    if (reader->converter)
        iconv_close(reader->converter);
    if (reader->file)
        gzclose(reader->file);
    buffer_free(&reader->raw);
    buffer_free(&reader->text);
    free(reader->name);
    free(reader);
}
