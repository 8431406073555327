#include "cli/compare/job_runs.h"

#include "analysis/compare/comparable.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "store/folders.h"
#include "store/newest_runs.h"

/* Says why the run did not succeed, or returns NULL. A finished run's summary spares reading its samples. */
static char *problem_of(char *folder, const struct settings *settings)
{
    const struct import_options log_options = {0};
    struct input input = {.summary = input_finished_summary(folder, settings, &log_options)};
    bool is_read =
        input.summary || input_read_paths(&input, &folder, 1, settings, &log_options, &(struct error){0}) == 0;
    char *problem = is_read ? comparable_problem(input.summary) : xstrdup("cannot be read");
    input_free(&input);
    return problem;
}

/* A run's folder lies in its job's, also while it is pending. */
static char *job_of(const char *run)
{
    char *folder = path_parent(run);
    char *canonical = *text_basename(folder) == '.' ? path_canonical(folder) : NULL;
    char *name = xstrdup(text_basename(text_or(canonical, folder)));
    free(canonical);
    free(folder);
    return name;
}

/* A folder can be that of all jobs. */
static int check_one_job(const char *folder, const char *job, struct error *err)
{
    struct name_list runs = {0};
    char *canonical = path_canonical(folder);
    if (!canonical || !text_equal(text_basename(canonical), job))
        runs_list(&runs, folder, RUN_LEVELS, true);
    int status = 0;
    for (size_t i = 0; i < runs.count && status == 0; i++) {
        char *other = job_of(runs.items[i]);
        if (!text_equal(other, job))
            status = error_set(err, "%s holds the runs of several jobs, such as %s and %s; name one of them", folder,
                               job, other);
        free(other);
    }
    name_list_free(&runs);
    free(canonical);
    return status;
}

static void refuse_too_few(const struct compared_choice *choice, size_t succeeded, struct error *err)
{
    size_t others = choice->passed_over.count;
    const struct passed_over_run *latest = choice->passed_over.items;
    if (others)
        error_set(err, "compare needs two runs of %s that succeeded, and %s of its %zu run%s did: %s %s", choice->job,
                  succeeded ? "only one" : "none", others + succeeded, PLURAL(others + succeeded), latest->path,
                  latest->problem);
    else
        error_set(err, "compare needs two runs of %s, and it has only one", choice->job);
    error_advise(err, 0, "Run the job again, or name any two runs as 'jobmeter list' shows them.");
}

static bool choose_latest(struct job_runs *job, struct compared_choice *choice, struct newest_runs *runs, char *latest,
                          bool is_named, const struct settings *settings, struct error *err)
{
    size_t missing = COUNT_OF(job->folders);
    for (char *folder = latest; folder; folder = missing ? newest_runs_next(runs) : NULL) {
        char *problem = problem_of(folder, settings);
        char *name = is_named ? xformat("%s/%s", choice->job, text_basename(folder)) : xstrdup(folder);
        if (problem) {
            *ARRAY_PUSH(choice->passed_over) = (struct passed_over_run){name, problem};
            continue;
        }
        job->folders[--missing] = xstrdup(folder);
        job->names[missing] = name;
    }
    if (missing) {
        refuse_too_few(choice, COUNT_OF(job->folders) - missing, err);
        job_runs_free(job);
    }
    return !missing;
}

static enum job_runs_status choose_in(struct job_runs *job, struct compared_choice *choice, const char *source,
                                      const struct name_list *folders, bool is_named, const struct settings *settings,
                                      struct error *err)
{
    /* A job's name has no slash, and can lead to a lone run in the temporary folder. */
    if ((!is_named || source != text_basename(source)) && runs_folder_is_run(folders->items[0])) {
        error_set(err, "%s is one run; name another to compare it with, or name its job", source);
        return JOB_RUNS_LONE_RUN;
    }
    struct newest_runs runs;
    newest_runs_open(&runs, folders);
    char *latest = newest_runs_next(&runs);
    choice->exists = true;
    choice->job = latest ? job_of(latest) : NULL;
    if (!latest)
        error_set(err, "there is no run in %s", folders->items[0]);
    bool has_chosen = latest && (is_named || check_one_job(source, choice->job, err) == 0) &&
                      choose_latest(job, choice, &runs, latest, is_named, settings, err);
    newest_runs_free(&runs);
    return has_chosen ? JOB_RUNS_CHOSEN : JOB_RUNS_FAILED;
}

enum job_runs_status job_runs_choose(struct job_runs *job, struct compared_choice *choice, const char *source,
                                     const struct settings *settings, struct error *err)
{
    *job = (struct job_runs){0};
    if (text_equal(source, "-"))
        return JOB_RUNS_NO_JOB;
    struct name_list folders = {0};
    bool is_named = runs_folders_named(&folders, settings, source);
    if (!is_named && runs_folder_exists(source))
        name_list_add(&folders, source);
    if (!folders.count && file_exists(source))
        return JOB_RUNS_NO_JOB;
    if (!folders.count)
        error_set(err, "%s is neither a file, a folder nor the name of a job in %s", source,
                  settings_text(settings, SETTING_OUTPUT_DIR));
    enum job_runs_status status =
        folders.count ? choose_in(job, choice, source, &folders, is_named, settings, err) : JOB_RUNS_FAILED;
    name_list_free(&folders);
    return status;
}

void job_runs_free(struct job_runs *job)
{
    for (enum side side = 0; side < SIDE_NONE; side++) {
        free(job->folders[side]);
        free(job->names[side]);
    }
}
