#include "import/import.h"

#include "base/text.h"
#include "import/codecarbon/codecarbon.h"
#include "import/gpu_log/gpu_log.h"
#include "import/unread.h"

#include <string.h>

#define HEAD_BYTES ((size_t)256 << 10)
/* A job's own output may come first, so this much is searched where the head shows no sign. */
#define LONG_HEAD_BYTES ((size_t)4 << 20)

static const struct import_reader {
    bool (*owns)(struct import_file *file);
    int (*load)(struct run *run, struct import_file *file, struct error *err);
    /* This takes the place of `load` for a file that can hold many runs. */
    int (*read_results)(struct codecarbon_results *results, struct import_file *file, struct error *err);
} readers[] = {
    {codecarbon_owns, .read_results = codecarbon_read},
    {gpu_log_owns, gpu_log_load},
};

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

static int find_reader(struct import_file *file, size_t head_bytes, struct error *err)
{
    free(file->head);
    if (!(file->head = line_reader_peek(file->lines, head_bytes, err)))
        return -1;
    file->may_look_further = head_bytes < LONG_HEAD_BYTES && strlen(file->head) > head_bytes / 4;
    for (size_t i = 0; i < COUNT_OF(readers) && !file->reader && may_be_a_log(file); i++)
        file->reader = readers[i].owns(file) ? &readers[i] : NULL;
    return 0;
}

int import_open(struct import_file *file, const char *path, const struct import_options *options, struct error *err)
{
    *file = (struct import_file){path, text_equal(path, "-") ? "stdin" : path, .options = options};
    if (!(file->lines = line_reader_open_log(path, options->encoding, err)) || find_reader(file, HEAD_BYTES, err) < 0)
        return -1;
    if (file->reader || !file->may_look_further || !may_be_a_log(file))
        return 0;
    if (find_reader(file, LONG_HEAD_BYTES, err) < 0)
        return -1;
    if (file->reader || strcspn(file->head, "\n") < LONG_HEAD_BYTES)
        return 0;
    /* Reading so long a line gives the error that states the limit. */
    char *line;
    return line_reader_next(file->lines, &line, err) < 0 ? -1 : 0;
}

bool import_is_json(const struct import_file *file)
{
    return !file->reader && starts_as_json(file);
}

int import_load(struct run *run, struct codecarbon_results *results, struct import_file *file, struct error *err)
{
    if (file->reader && file->reader->read_results)
        return file->reader->read_results(results, file, err);
    if (file->reader && !file->options->columns && unsupported_explain_lookalike(file->name, file->head, err))
        return -1;
    if (file->reader)
        return file->reader->load(run, file, err);
    if (unread_name(file->name, file->head, err) || gpu_log_explain_unnamed_table(file, err))
        return -1;
    return error_set(err, "%s is no recording, summary or nvidia-smi log, nor any other log that jobmeter reads",
                     file->name);
}

void import_close(struct import_file *file)
{
    line_reader_close(file->lines);
    free(file->head);
}
