/* perun's JSON, which is Python's: it may hold NaN, and integers up to 2^64 - 1. */
#include "base/buffer.h"
#include "compat/perun/files/document.h"

#include <string.h>

#define DEEPEST_NESTING 32
/* These are about what jansson takes. */
#define CONTAINER_BYTES 256
#define MEMBER_BYTES 96
#define ITEM_BYTES 48

static bool starts_with(const char *data, const char *end, const char *word)
{
    return (size_t)(end - data) >= strlen(word) && memcmp(data, word, strlen(word)) == 0;
}

static const char *end_of_string(const char *quote, const char *end)
{
    const char *at = quote + 1;
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at < end ? at + 1 : end;
}

static size_t length_of_non_number(const char *at, const char *end)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (*at == *words[i] && starts_with(at, end, words[i]))
            return strlen(words[i]);
    return 0;
}

/* Weighs the text before anything is built from it. Only if it has a NaN or infinity, `mended` gets a copy with null.
 */
static int weigh_text(const char *data, const char *end, struct buffer *mended, struct read_limits *read_limits)
{
    const char *copied = data;
    size_t bytes = (size_t)(end - data);
    long depth = 0;
    for (const char *at = data; at < end;) {
        size_t skipped = length_of_non_number(at, end);
        if (skipped) {
            buffer_append(mended, copied, (size_t)(at - copied));
            buffer_add(mended, "null");
            copied = at += skipped;
            continue;
        }
        bool opens = *at == '{' || *at == '[';
        depth += opens - (*at == '}' || *at == ']');
        if (depth > DEEPEST_NESTING)
            return read_limits_fail(read_limits, "it is nested deeper than any file of perun's");
        bytes += opens ? CONTAINER_BYTES : *at == ':' ? MEMBER_BYTES : *at == ',' ? ITEM_BYTES : 0;
        at = *at == '"' ? end_of_string(at, end) : at + 1;
    }
    if (mended->size)
        buffer_append(mended, copied, (size_t)(end - copied));
    return depth > 0 ? read_limits_fail(read_limits, "it is cut off") : read_limits_spend(read_limits, 1, bytes);
}

int perun_parse_json(struct perun_node *app, const char *data, size_t size, const char *name, struct error *err)
{
    *app = (struct perun_node){0};
    size_t mark = starts_with(data, data + size, "\xEF\xBB\xBF") ? 3 : 0;
    struct read_limits read_limits = read_limits_start(name, size, err);
    struct buffer mended = {0};
    json_error_t problem;
    json_t *document = NULL;
    if (weigh_text(data + mark, data + size, &mended, &read_limits) == 0) {
        document = json_loadb(mended.size ? mended.data : data + mark, mended.size ? mended.size : size - mark,
                              JSON_DECODE_INT_AS_REAL, &problem);
        if (!document)
            read_limits_fail(&read_limits, "it is not valid JSON: %s, at byte %d", problem.text, problem.position);
    }
    buffer_free(&mended);
    read_limits = read_limits_start(name, size, err);
    int status = document ? perun_from_document(app, document, &read_limits) : -1;
    json_decref(document);
    return status;
}
