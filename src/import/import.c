#include "import/import.h"

#include "base/text.h"

#include <string.h>

#define HEAD_BYTES ((size_t)256 << 10)
/* A job's own output may come first, so this much is searched where the head shows no sign. */
#define LONG_HEAD_BYTES ((size_t)4 << 20)

static bool starts_as_json(const struct import_file *file)
{
    const char *start = file->head + strspn(file->head, " \t\n");
    /* Python prints a dictionary with single quotes. */
    return (*start == '{' && start[1] != '\'') || text_ends_with(file->path, ".json");
}

/* A job's output may start with a whole object on one line, above its log. */
static bool may_be_a_log(const struct import_file *file)
{
    const char *ending = strchr(file->head, '\n');
    return !starts_as_json(file) || (ending && ending > file->head && ending[-1] == '}' && ending[1]);
}

static int read_head(struct import_file *file, import_test *owns, size_t head_bytes, struct error *err)
{
    free(file->head);
    if (!(file->head = line_reader_peek(file->lines, head_bytes, err)))
        return -1;
    file->may_look_further = head_bytes < LONG_HEAD_BYTES && strlen(file->head) > head_bytes / 4;
    file->is_owned = may_be_a_log(file) && owns(file);
    return 0;
}

int import_open(struct import_file *file, const char *path, const struct import_options *options, import_test *owns,
                struct error *err)
{
    *file = (struct import_file){path, text_equal(path, "-") ? "stdin" : path, .options = options};
    if (!(file->lines = line_reader_open_log(path, options->encoding, err)) ||
        read_head(file, owns, HEAD_BYTES, err) < 0)
        return -1;
    if (file->is_owned || !file->may_look_further || !may_be_a_log(file))
        return 0;
    if (read_head(file, owns, LONG_HEAD_BYTES, err) < 0)
        return -1;
    if (file->is_owned || strcspn(file->head, "\n") < LONG_HEAD_BYTES)
        return 0;
    /* Reading so long a line gives the error that states the limit. */
    char *line;
    return line_reader_next(file->lines, &line, err) < 0 ? -1 : 0;
}

bool import_is_json(const struct import_file *file)
{
    return !file->is_owned && starts_as_json(file);
}

void import_close(struct import_file *file)
{
    line_reader_close(file->lines);
    free(file->head);
}
