#include "cli/input/many_inputs.h"

#include "analysis/factors.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/input/input.h"
#include "cli/input/many_results.h"
#include "cli/input/readers.h"
#include "model/records.h"
#include "store/copies.h"
#include "store/load.h"
#include "store/newest_runs.h"
#include "store/pending.h"
#include "store/reader.h"

static void find_runs(struct name_list *runs, const char *folder)
{
    /* One more level allows for a folder of copies of DIR. */
    runs_list(runs, folder, RUN_LEVELS + 1, true);
}

static bool is_name(const char *source, const struct settings *settings)
{
    struct name_list folders = {0};
    bool has_runs = runs_folders_named(&folders, settings, source);
    name_list_free(&folders);
    return has_runs;
}

static bool is_run(const char *folder, const char *found)
{
    char *place = pending_find(folder);
    bool is_same = text_equal(found, folder) || (place && text_equal(found, place));
    free(place);
    return is_same;
}

bool many_inputs_is_collection(const char *source, const struct settings *settings)
{
    struct name_list runs = {0};
    if (runs_folder_exists(source) && !is_name(source, settings))
        find_runs(&runs, source);
    bool is_collection = runs.count && !is_run(source, runs.items[0]);
    name_list_free(&runs);
    return is_collection;
}

bool many_inputs_are_one_launch(char *const *sources, size_t count, const struct settings *settings,
                                struct name_list *folders)
{
    bool is_one = true;
    for (size_t i = 0; i < count && is_one; i++) {
        size_t before = folders->count;
        if (runs_folder_exists(sources[i]) && !is_name(sources[i], settings))
            find_runs(folders, sources[i]);
        is_one = folders->count > before;
    }
    is_one &= folders->count > 1;
    char *first = is_one ? copies_launch_in(folders->items[0]) : NULL;
    for (size_t i = 1; i < folders->count && is_one; i++) {
        char *launch = copies_launch_in(folders->items[i]);
        is_one = text_equal(launch, first);
        free(launch);
    }
    free(first);
    return is_one;
}

static int read_run(const struct many_inputs *inputs, char *const *sources, size_t count, struct error *err)
{
    /* Among CodeCarbon's runs --run-id chooses once all the files are read. */
    struct settings settings = *inputs->settings;
    bool chooses_later = input_wanted_id(&settings) && !reader_of_whole_runs(sources[0]);
    if (chooses_later)
        settings.values[SETTING_RUN_ID] = (struct setting_value){.source = SETTING_FROM_DEFAULT};
    struct input input;
    int status = input_read_paths(&input, sources, count, &settings, inputs->log_options, err);
    if (status == 0 && chooses_later && !input.results.rows.count)
        status = input_refuse_run_id(err);
    if (status == 0 && !input.run.nodes.count &&
        factors_would_change(input.summary, inputs->settings, SETTING_FROM_FLAG))
        status = error_set(err, "%s is only a summary, which cannot be recomputed with other factors", sources[0]);
    if (status == 0 && input.results.rows.count) {
        codecarbon_merge(inputs->results, &input.results);
    } else if (status == 0) {
        many_results_take_summary(inputs, input.summary);
        input.summary = NULL;
    }
    input_free(&input);
    return status;
}

/* A finished run's saved summary spares reading its samples, unless the factors have changed. */
static int read_run_folder(const struct many_inputs *inputs, char *folder, struct error *err)
{
    struct summary *saved = input_finished_summary(folder, inputs->settings, inputs->log_options);
    if (!saved || factors_would_change(saved, inputs->settings, SETTING_FROM_FILE)) {
        summary_delete(saved);
        return read_run(inputs, &folder, 1, err);
    }
    text_set(&saved->run.folder, folder);
    many_results_take_summary(inputs, saved);
    return 0;
}

/* A run may have a recording or a copied folder from each node, so those wait here until all sources are known. */
struct paths_by_run {
    struct name_list *items;
    size_t count, capacity;
    struct text_index places;
};

/* Takes over `identity`. */
static void add_path(struct paths_by_run *runs, char *identity, const char *path)
{
    size_t place = text_index_add(&runs->places, identity, runs->count);
    if (place == runs->count)
        *ARRAY_PUSH(*runs) = (struct name_list){0};
    name_list_add(&runs->items[place], path);
    free(identity);
}

static void free_paths(struct paths_by_run *runs)
{
    ARRAY_EACH (paths, *runs)
        name_list_free(paths);
    free(runs->items);
    text_index_free(&runs->places);
}

static int read_folder(const struct many_inputs *inputs, struct paths_by_run *launches, const char *folder,
                       struct error *err)
{
    struct name_list runs = {0};
    find_runs(&runs, folder);
    int status = runs.count ? 0 : error_set(err, "there is no run in %s", folder);
    ARRAY_EACH (run, runs) {
        struct error why = {0};
        char *launch = copies_launch_in(*run);
        if (launch)
            add_path(launches, launch, *run);
        else if (runs.count == 1 && is_run(folder, *run))
            status = read_run_folder(inputs, *run, err);
        else if (read_run_folder(inputs, *run, &why) < 0)
            inputs->skip(inputs->context, why.message);
    }
    name_list_free(&runs);
    return status;
}

static int read_source(const struct many_inputs *inputs, struct paths_by_run *launches, char *source, struct error *err)
{
    struct name_list folders = {0};
    int status = 0;
    if (!runs_folders_named(&folders, inputs->settings, source)) {
        status =
            runs_folder_exists(source) ? read_folder(inputs, launches, source, err) : read_run(inputs, &source, 1, err);
    } else if (inputs->name_is_all_runs) {
        for (size_t i = 0; i < folders.count && status == 0; i++)
            status = read_folder(inputs, launches, folders.items[i], err);
    } else {
        char *latest = runs_path_of(inputs->settings, source);
        status = read_run(inputs, &latest, 1, err);
        free(latest);
    }
    name_list_free(&folders);
    return status;
}

/* Recordings that lie together and name one run are its nodes. */
static char *run_of_recording(const char *path)
{
    struct records records = recording_peek(path);
    const struct run_record *about = RECORD_ONLY(&records, run);
    char *run = xformat("%.*s%s/%s", (int)(text_basename(path) - path), path, text_or(about->name, ""),
                        text_or(about->run_id, text_basename(path)));
    records_free(&records);
    return run;
}

static void read_launches(const struct many_inputs *inputs, const struct paths_by_run *launches)
{
    ARRAY_EACH (folders, *launches) {
        struct error why = {0};
        if ((folders->count > 1 ? read_run(inputs, folders->items, folders->count, &why)
                                : read_run_folder(inputs, folders->items[0], &why)) < 0)
            inputs->skip(inputs->context, why.message);
    }
}

int many_inputs_read(const struct many_inputs *inputs, char *const *sources, size_t count, struct error *err)
{
    struct paths_by_run launches = {0}, recordings = {0};
    int status = count ? 0 : read_folder(inputs, &launches, settings_text(inputs->settings, SETTING_OUTPUT_DIR), err);
    for (size_t i = 0; i < count && status == 0; i++) {
        if (text_ends_with(sources[i], RECORDING_SUFFIX) && file_is_regular(sources[i]))
            add_path(&recordings, run_of_recording(sources[i]), sources[i]);
        else
            status = read_source(inputs, &launches, sources[i], err);
    }
    for (size_t i = 0; i < recordings.count && status == 0; i++)
        status = read_run(inputs, recordings.items[i].items, recordings.items[i].count, err);
    if (status == 0) {
        read_launches(inputs, &launches);
        status = many_results_take(inputs, err);
    }
    free_paths(&recordings);
    free_paths(&launches);
    return status;
}
