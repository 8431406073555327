/* The finding about a PyTorch training on the CPU that waits for its batches. A profile shows that wait. Without one,
 * the training's threads look busy, since they spin. But the workers of a DataLoader rest as soon as they are ahead, so
 * those that never do set the pace. */
#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding_code.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

/* PyTorch gives its workers this name. */
#define WORKER_NAME "pt_data_worker"
#define MIN_PERCENT_OF_RUN 30
#define MIN_SHARE_OF_PATH 0.25
#define RESTLESS_CORES 0.9
#define MAX_WAITING_SHARE 0.2
/* Beyond this a worker has several threads, and nothing shows whether it rests. */
#define MAX_CORES_A_WORKER 1.15
#define FULL_SHARE 0.85
/* A program's first reading can come this long after its start. */
#define PROGRAM_LAG_SECONDS 1.0

struct loaders {
    const struct node_evidence *seen;
    ARRAY(const struct series *) cpu; /* Each rank has one. */
    double other_processes;           /* The job had these before there were any workers. */
};

static struct loaders loaders_of(const struct node_evidence *seen)
{
    struct loaders loaders = {seen};
    double start = NAN;
    size_t cursor = 0;
    for (const struct series *cpu; (cpu = node_next_series(seen->node, METRIC_PROGRAM_CPU, &cursor));) {
        if (!text_equal(entity_name(cpu->entity), WORKER_NAME))
            continue;
        *ARRAY_PUSH(loaders.cpu) = cpu;
        start = fmin(start, cpu->first_time);
    }
    double before = node_sum_between(seen->node, METRIC_JOB_PROCESSES, 0, start - PROGRAM_LAG_SECONDS).mean;
    loaders.other_processes = fmax(floor(before + 0.2), (double)loaders.cpu.count);
    return loaders;
}

struct loader_load {
    double cores, workers;
};

static struct loader_load load_in(const struct loaders *loaders, const struct slice *slice)
{
    const struct node *node = loaders->seen->node;
    double cores = 0, ever_seen = 0;
    ARRAY_EACH (cpu, loaders->cpu) {
        const struct series *processes = node_series(node, METRIC_PROGRAM_PROCESSES, (*cpu)->entity);
        cores += series_between(*cpu, slice->from, slice->to).mean;
        ever_seen += series_between(processes, slice->from, slice->to).maximum;
    }
    /* Each epoch may start new workers. */
    double living = node_sum_between(node, METRIC_JOB_PROCESSES, slice->from, slice->to).maximum;
    return (struct loader_load){cores, fmax(fmin(ever_seen, living - loaders->other_processes), 1)};
}

/* A worker that waits for a core is not resting, and is taken to have its part of the job's waits. */
static bool never_rests(struct loader_load load, const double *of)
{
    double ready = load.cores * (1 + fmin(fmax(of[SIGNAL_WAITING], 0) / of[SIGNAL_CORES], MAX_WAITING_SHARE));
    return ready >= RESTLESS_CORES * load.workers && load.cores <= MAX_CORES_A_WORKER * load.workers;
}

/* Workers that have to share the cores cannot be busy all the time. */
static bool is_loader_bound(const struct slice *slice, const void *context)
{
    const struct loaders *loaders = context;
    struct loader_load load = load_in(loaders, slice);
    double cores = slice->of[SIGNAL_CORES];
    return never_rests(load, slice->of) ||
           (cores >= FULL_SHARE * loaders->seen->cores_allowed && load.cores > cores / 2);
}

static struct loader_load mean_load(const struct loaders *loaders)
{
    struct loader_load sum = {0};
    double count = 0;
    ARRAY_EACH (slice, loaders->seen->timeline.slices) {
        if (!is_loader_bound(slice, loaders))
            continue;
        struct loader_load load = load_in(loaders, slice);
        sum = (struct loader_load){sum.cores + load.cores, sum.workers + load.workers};
        count++;
    }
    return (struct loader_load){sum.cores / count, round(sum.workers / count)};
}

static void report(struct node_evidence *seen, const struct loaders *loaders, const struct stretch *stretch)
{
    struct loader_load load = mean_load(loaders);
    double cores = seen->cores_allowed, ranks = (double)loaders->cpu.count;
    struct finding *finding =
        finding_add(seen,
                    "For %s of the run, %.0f DataLoader worker%s kept %s of the job's %s core%s busy, so the training "
                    "probably waited for batches.",
                    format_percent(percent_of_run(seen, stretch)).text, load.workers, PLURAL(load.workers),
                    format_cores(load.cores).text, format_number(cores).text, PLURAL(cores));
    /* How much of the training's own CPU time was spinning is unknown, so the whole span is the only sure bound. */
    finding_bound(finding, seen, stretch, 0);
    finding->priority *= 0.5;
    finding->evidence.loader_workers = load.workers;
    finding->evidence.loader_cores = load.cores;
    finding->evidence.mean_cores = stretch->mean[SIGNAL_CORES];
    double more = fmin(2 * load.workers, floor(cores));
    if (floor(more / ranks) > round(load.workers / ranks))
        finding_advise(finding, "Use more workers, as in DataLoader(num_workers=%.0f), or cache the preprocessing.",
                       floor(more / ranks));
    else
        finding_advise(finding, "More workers would find no free core. Cache the preprocessing, or give the job more "
                                "cores.");
}

static bool is_in_worker(const struct critical_path *path, const struct path_step *step)
{
    return text_equal(total_program(path, step->end), WORKER_NAME);
}

/* A loader without workers counts only in the user's own dataset. PyTorch's own part is the price of any batch. */
static bool is_in_dataset(struct signs *signs, const struct path_step *step)
{
    const char *callee = frame_names(&signs->path->profile->dictionary, step->end->place.callee).file;
    return signs_in_total(signs, step->end) && !strstr(callee, "/torch/utils/data/");
}

static bool path_has_python(const struct critical_path *path)
{
    for (profile_id id = 1; id <= item_set_size(&path->profile->dictionary.frames); id++)
        if (profile_frame(&path->profile->dictionary, id)->language == LANGUAGE_PYTHON)
            return true;
    return false;
}

static void find_in_profile(struct node_evidence *seen)
{
    struct signs signs = signs_of(&seen->path, LOADS_BATCH);
    struct code_places places;
    double in_workers = 0;
    code_places_start(&places, &seen->path);
    ARRAY_EACH (step, seen->path.steps) {
        in_workers += is_in_worker(&seen->path, step) ? step->seconds : 0;
        if (is_in_worker(&seen->path, step) || is_in_dataset(&signs, step))
            code_places_add(&places, *step);
    }
    code_places_finish(&places);
    if (share_of_run(seen, places.seconds) >= MIN_SHARE_OF_PATH) {
        const struct code_place *place = places.all.items;
        struct finding *finding = finding_of_place(seen, place, places.seconds);
        bool has_workers = in_workers > places.seconds / 2;
        finding->evidence.active_threads = place_thread_mix(place).running;
        finding_say(finding, "For %s of the run the training %s, chiefly in %s.",
                    format_percent(100 * share_of_run(seen, places.seconds)).text,
                    has_workers ? "waited for the DataLoader's workers" : "prepared its own batches",
                    place_activity(place).text);
        finding_advise_place(finding, seen, place, CASE_LOADER | CASE_COMPUTES);
    }
    code_places_free(&places);
    signs_free(&signs);
}

void find_slow_loaders(struct node_evidence *seen)
{
    /* With a GPU, its use shows the waiting itself. */
    if (seen->timeline.working_gpus.count)
        return;
    if (code_is_judged(seen) && path_has_python(&seen->path)) {
        find_in_profile(seen);
        return;
    }
    struct loaders loaders = loaders_of(seen);
    if (!loaders.cpu.count)
        return;
    struct stretch stretch = timeline_where(&seen->timeline, is_loader_bound, &loaders);
    if (percent_of_run(seen, &stretch) >= MIN_PERCENT_OF_RUN)
        report(seen, &loaders, &stretch);
    free((void *)loaders.cpu.items);
}
