#include "cli/input/input.h"

#include "analysis/summarize.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/input/readers.h"
#include "import/unsupported.h"
#include "report/condense.h"
#include "report/summary_file.h"
#include "store/block.h"
#include "store/copies.h"
#include "store/folders.h"
#include "store/load.h"
#include "store/newest_runs.h"

#include <string.h>

/* Replaces the error if the file is of a known kind. A summary's command may hold any kind's signs. */
static void name_other_json(enum summary_file_status found, const struct import_file *file, struct error *err)
{
    if (found != SUMMARY_FILE_REFUSED && !strstr(file->head, "\"run\": {"))
        unsupported_explain(file->name, file->head, err);
}

/* Closes the file, which may be NULL after a failure to open it. */
static int read_foreign_json(struct input *input, const struct reader *reader, const char *name, FILE *file,
                             struct error *err)
{
    if (!file)
        return error_from_errno(err, "cannot read %s", name);
    int status = reader->load_json(&input->run, name, file, err);
    fclose(file);
    return status;
}

static int read_summary(struct input *input, const char *path, const struct import_options *log_options,
                        struct error *err)
{
    char start[64];
    const struct reader *reader = file_read_short(path, start, sizeof(start)) ? reader_of_json(start) : NULL;
    if (reader)
        return read_foreign_json(input, reader, path, fopen(path, "re"), err);
    enum summary_file_status found = summary_file_load(&input->summary, path, err);
    if (found == SUMMARY_FILE_READ || found == SUMMARY_FILE_TOO_LARGE)
        return found == SUMMARY_FILE_READ ? 0 : -1;
    struct import_file other;
    int status = reader_open_text(&other, path, log_options, &(struct error){0});
    /* A log may stand below a job's output that starts with JSON. */
    bool is_log = status == 0 && other.reader && found == SUMMARY_FILE_NOT_JSON;
    if (status == 0 && !is_log)
        name_other_json(found, &other, err);
    status = is_log ? reader_load_text(&input->run, &input->results, &other, err) : -1;
    import_close(&other);
    return status;
}

/* Reads JSON that is piped, gzipped, or saved by a Windows shell with a BOM. */
static int read_json_lines(struct input *input, const struct import_file *file, struct error *err)
{
    struct buffer text = {0};
    char *line;
    int status;
    while ((status = line_reader_next(file->lines, &line, err)) > 0 && text.size < LARGEST_SUMMARY_BYTES)
        buffer_printf(&text, "%s\n", line);
    const struct reader *reader = status == 0 ? reader_of_json(buffer_text(&text)) : NULL;
    enum summary_file_status found = SUMMARY_FILE_OTHER_JSON;
    if (reader) {
        status = read_foreign_json(input, reader, file->name, fmemopen(text.data, text.size, "r"), err);
    } else if (status >= 0) {
        found = status ? summary_file_refuse_size(file->name, err)
                       : summary_file_parse(&input->summary, buffer_text(&text), file->name, err);
        status = found == SUMMARY_FILE_READ ? 0 : -1;
    }
    if (status < 0)
        name_other_json(found, file, err);
    buffer_free(&text);
    return status;
}

static int read_open_text(struct input *input, struct import_file *file, struct error *err)
{
    if (!file->head[strspn(file->head, " \t\n")])
        return error_set(err, "cannot read %s: it is empty", file->name);
    return import_is_json(file) ? read_json_lines(input, file, err)
                                : reader_load_text(&input->run, &input->results, file, err);
}

static int read_text(struct input *input, const char *path, const struct import_options *log_options, struct error *err)
{
    struct import_file file;
    int status = reader_open_text(&file, path, log_options, err) < 0 ? -1 : read_open_text(input, &file, err);
    import_close(&file);
    return status;
}

static int read_file(struct input *input, const char *path, const struct import_options *log_options, struct error *err)
{
    char start[BLOCK_MARKER_SIZE + 1] = "";
    if (file_is_regular(path))
        file_read_short(path, start, sizeof(start));
    /* The name still tells a recording whose start is damaged. */
    if (text_equal(start, BLOCK_MARKER) || text_ends_with(path, RECORDING_SUFFIX)) {
        name_list_add(&input->recordings, path);
        return 0;
    }
    if (file_is_regular(path) && unsupported_explain_binary(path, err))
        return -1;
    return *start == '{' && start[1] != '\'' && !log_options->encoding ? read_summary(input, path, log_options, err)
                                                                       : read_text(input, path, log_options, err);
}

static int read_run(struct input *input, const struct found_run *run, struct error *err)
{
    char *summary = runs_child_of(run->path, SUMMARY_FILE);
    int status = run->has_recording ? list_recordings(&input->recordings, run->path, err)
                                    : read_summary(input, summary, &(struct import_options){0}, err);
    if (!input->run.folder)
        input->run.folder = xstrdup(run->path);
    free(summary);
    return status;
}

static int read_latest(struct input *input, struct found_runs *runs, const char *where, struct error *err)
{
    int status = runs->count ? read_run(input, &runs->items[runs->count - 1], err)
                             : error_set(err, "there is no run in %s", where);
    runs_free(runs);
    return status;
}

static int read_folder(struct input *input, const char *folder, struct error *err)
{
    struct found_runs runs = {0};
    runs_find(&runs, folder);
    char *summary = xformat("%s/" SUMMARY_FILE, folder);
    int status = !runs.count && file_is_regular(summary)
                     ? read_summary(input, summary, &(struct import_options){0}, err)
                     : read_latest(input, &runs, folder, err);
    free(summary);
    return status;
}

static int refuse_summary(struct input *input, struct error *err)
{
    input->found_several_runs = true;
    return error_set(err, "a summary cannot be joined with other sources");
}

static int read_source(struct input *input, const char *source, const struct import_options *log_options,
                       struct error *err)
{
    if (input->summary)
        return refuse_summary(input, err);
    if (text_equal(source, "-"))
        return read_text(input, source, log_options, err);
    if (runs_folder_exists(source))
        return read_folder(input, source, err);
    return file_exists(source) ? read_file(input, source, log_options, err)
                               : error_from_errno(err, "cannot read %s", source);
}

/* Adding up one log twice would give figures that no job had. */
static int check_logs(const struct input *input, struct error *err)
{
    ARRAY_EACH (node, input->run.nodes) {
        if (input->recordings.count)
            return error_set(err, "%s and %s: a log cannot be joined with a recording", node->path,
                             input->recordings.items[0]);
        /* Logs in different folders often have one name, which stands in for the host. */
        for (const struct node *other = input->run.nodes.items; other < node; other++)
            if (text_equal(node->path, other->path))
                return error_set(err, "%s and %s are not different nodes of one run", other->path, node->path);
    }
    return 0;
}

static int read_recordings(struct input *input, const struct settings *settings, struct error *err)
{
    enum copies_verdict verdict = copies_sort_out(&input->recordings, err);
    input->found_several_runs = verdict == COPIES_OF_SEVERAL_RUNS;
    if (verdict != COPIES_OF_ONE_RUN || condense_recordings(&input->run, &input->recordings, settings, err) < 0)
        return -1;
    return copies_check_nodes(&input->run, err);
}

const char *input_wanted_id(const struct settings *settings)
{
    const struct setting_value *id = &settings->values[SETTING_RUN_ID];
    return id->source == SETTING_FROM_FLAG ? id->text : NULL;
}

/* Such a file holds all of a run's nodes, so nothing can be joined with it. */
static int read_file_of_whole_runs(struct input *input, const struct reader *reader, const char *path, size_t sources,
                                   const struct settings *settings, struct error *err)
{
    input->found_several_runs = sources > 1;
    if (sources > 1)
        return error_set(err, "%s holds whole runs, and cannot be joined with other sources", path);
    if (reader->load_whole_run(&input->run, path, input_wanted_id(settings), err) < 0)
        return -1;
    input->summary = summarize(&input->run, settings);
    return 0;
}

void input_choose(struct input *input, const struct codecarbon_run *run, const struct settings *settings)
{
    run_free(&input->run);
    run_init(&input->run);
    codecarbon_fill_run(&input->run, run);
    ARRAY_EACH (loss, input->results.losses)
        if (loss != run->loss)
            run_warn(&input->run, "A row is left out: %s.", loss->clause);
    summary_delete(input->summary);
    input->summary = summarize(&input->run, settings);
}

static int choose_among_results(struct input *input, const struct settings *settings, struct error *err)
{
    input->found_several_runs = input->summary || input->run.nodes.count || input->recordings.count;
    if (input->found_several_runs)
        return error_set(err, "CodeCarbon's results hold whole runs, and cannot be joined with other sources");
    codecarbon_find_runs(&input->results);
    const struct codecarbon_run *run = codecarbon_choose(&input->results, input_wanted_id(settings), err);
    if (run)
        input_choose(input, run, settings);
    return run ? 0 : -1;
}

int input_refuse_run_id(struct error *err)
{
    return error_set(err, "--run-id chooses among the runs in one of perun's files or in CodeCarbon's results; name "
                          "any other run as NAME/ID");
}

bool input_has_many_runs(const struct input *input, const struct settings *settings)
{
    const struct codecarbon_results *results = &input->results;
    return (results->runs.count > 1 || results->tasks_left_out || codecarbon_lacks_a_run(results)) &&
           !input_wanted_id(settings);
}

int input_read(struct input *input, char *const *sources, size_t count, const struct settings *settings,
               struct error *err)
{
    return input_read_with(input, sources, count, settings, &(struct import_options){0}, err);
}

static int read_named(struct input *input, char *const *sources, size_t count, const struct settings *settings,
                      const struct import_options *log_options, bool *has_moved, struct error *err)
{
    struct name_list paths = {0};
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(paths) = runs_path_of(settings, sources[i]);
    int status = input_read_paths(input, paths.items, count, settings, log_options, err);
    *has_moved = input->run.folder && !folder_exists(input->run.folder);
    for (size_t i = 0; i < count; i++)
        *has_moved |= !text_equal(paths.items[i], sources[i]) && !folder_exists(paths.items[i]);
    name_list_free(&paths);
    return status;
}

int input_read_with(struct input *input, char *const *sources, size_t count, const struct settings *settings,
                    const struct import_options *log_options, struct error *err)
{
    bool has_moved;
    int status = read_named(input, sources, count, settings, log_options, &has_moved, err);
    if (!has_moved)
        return status;
    /* A pending run went to its own folder while it was read. */
    input_free(input);
    return read_named(input, sources, count, settings, log_options, &has_moved, err);
}

int input_read_paths(struct input *input, char *const *sources, size_t count, const struct settings *settings,
                     const struct import_options *log_options, struct error *err)
{
    *input = (struct input){0};
    run_init(&input->run);
    for (size_t i = 0; i < count; i++) {
        const struct reader *reader = reader_of_whole_runs(sources[i]);
        if (reader)
            return read_file_of_whole_runs(input, reader, sources[i], count, settings, err);
    }
    if (count == 0) {
        struct found_runs runs = {0};
        runs_find_by_settings(&runs, settings);
        bool is_empty = runs.count == 0;
        if (read_latest(input, &runs, settings_text(settings, SETTING_OUTPUT_DIR), err) < 0)
            return error_advise(err, 0,
                                is_empty ? "Record one with 'jobmeter run -- COMMAND', or name a run's folder." : NULL);
    }
    for (size_t i = 0; i < count; i++)
        if (read_source(input, sources[i], log_options, err) < 0)
            return -1;
    if (input->results.rows.count)
        return choose_among_results(input, settings, err);
    /* This check comes late, since a source that cannot be read may have been meant to be perun's. */
    if (input_wanted_id(settings))
        return input_refuse_run_id(err);
    if (input->summary)
        return input->run.nodes.count || input->recordings.count ? refuse_summary(input, err) : 0;
    if (check_logs(input, err) < 0 || (input->recordings.count && read_recordings(input, settings, err) < 0))
        return -1;
    /* A condensed run's summary can be large, so it is moved and not copied. */
    input->summary = input->run.summary ? input->run.summary : summarize(&input->run, settings);
    input->run.summary = NULL;
    return 0;
}

struct summary *input_finished_summary(const char *folder, const struct settings *settings,
                                       const struct import_options *log_options)
{
    char *path = xformat("%s/" SUMMARY_FILE, folder);
    struct input saved = {0};
    struct summary *summary = NULL;
    /* A pipe of that name would block. */
    if (file_is_regular(path) && input_read_paths(&saved, &path, 1, settings, log_options, &(struct error){0}) == 0 &&
        saved.summary->run.state == RUN_COMPLETE) {
        summary = saved.summary;
        saved.summary = NULL;
    }
    input_free(&saved);
    free(path);
    return summary;
}

bool input_is_log(const struct input *input)
{
    return input->run.nodes.count && input->run.nodes.items[0].replay;
}

struct report input_report(const struct input *input)
{
    return (struct report){.run = input->run.nodes.count ? &input->run : NULL, .summary = input->summary};
}

void input_free(struct input *input)
{
    run_free(&input->run);
    name_list_free(&input->recordings);
    codecarbon_free(&input->results);
    summary_delete(input->summary);
}
