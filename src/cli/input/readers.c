#include "cli/input/readers.h"

#include "compat/analyzer/analyzer.h"
#include "compat/perun/files/load.h"
#include "compat/perun/files/to_model.h"
#include "import/gpu_log/gpu_log.h"
#include "import/unsupported.h"

/* Among the readers with the same kind of test, the first that owns a file reads it. */
static const struct reader readers[] = {
    {.owns_path = perun_owns_file, .load_whole_run = perun_load_run, .holds_several_runs = perun_holds_several_runs},
    {.owns_json = analyzer_stats_begins, .load_json = analyzer_stats_load},
    {.owns_text = codecarbon_owns, .load_results = codecarbon_read},
    {.owns_text = gpu_log_owns, .load_text = gpu_log_load},
};

const struct reader *reader_of_whole_runs(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i].owns_path && readers[i].owns_path(path))
            return &readers[i];
    return NULL;
}

const struct reader *reader_of_json(const char *start)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i].owns_json && readers[i].owns_json(start))
            return &readers[i];
    return NULL;
}

static bool find_text_reader(struct import_file *file)
{
    for (size_t i = 0; i < COUNT_OF(readers) && !file->reader; i++)
        if (readers[i].owns_text && readers[i].owns_text(file))
            file->reader = &readers[i];
    return file->reader != NULL;
}

int reader_open_text(struct import_file *file, const char *path, const struct import_options *options,
                     struct error *err)
{
    return import_open(file, path, options, find_text_reader, err);
}

int reader_load_text(struct run *run, struct codecarbon_results *results, struct import_file *file, struct error *err)
{
    if (file->reader && file->reader->load_results)
        return file->reader->load_results(results, file, err);
    if (file->reader && !file->options->columns && unsupported_explain_lookalike(file->name, file->head, err))
        return -1;
    if (file->reader)
        return file->reader->load_text(run, file, err);
    if (unsupported_explain(file->name, file->head, err) || gpu_log_explain_unnamed_table(file, err))
        return -1;
    return error_set(err, "%s is no recording, summary or nvidia-smi log, nor any other log that jobmeter reads",
                     file->name);
}
