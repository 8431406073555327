/* What the rules share. Each family of findings is one file. docs/findings.md states every rule and bound. */
#pragma once

#include "analysis/slurm/change.h"
#include "analysis/timeline.h"
#include "model/ranks.h"
#include "model/summary.h"

/* Below this a GPU waits for its input. */
#define STARVED_GPU_PERCENT 75
/* The figure is a mean over up to eight engines, and one stream can use only one of them. */
#define BUSY_VIDEO_PERCENT 10

struct finding {
    const char *id;
    enum severity severity;
    json_t *evidence, *hosts;
    char summary[400], advice[500];
    double from, to;
    double most_gain;   /* An upper bound, in seconds. 0 where the fix saves no time; NAN where no bound is known. */
    double priority;    /* What orders the findings: the share of the run that is likely at stake. */
    bool is_of_cluster; /* It compares nodes or ranks, and names them itself. */
    struct slurm_change change;
    const char *verdict; /* Static text in place of the usual verdict for its id, or NULL. */
    double power_share;  /* The power in the time to be gained, over the mean of its span. Ignored unless above 0. */
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

/* One node under examination. */
struct node_evidence {
    const struct node *node;
    const struct summary_job *job;
    struct timeline timeline;
    double cores_allowed, affinity_cores, quota_cores, machine_cores;
    double peak_cgroup_memory_bytes;
    size_t ranks;
    bool is_launched; /* As ranks, by mpirun or the like. */
    bool under_slurm;
    bool chose_its_cores; /* By a scheduler, a quota or an affinity, as opposed to simply having the machine. */
    struct findings findings;
};

/* A warning over the whole run, without a gain. The pointer is valid until the next one is added. */
struct finding *finding_add(struct node_evidence *seen, const char *id, const char *summary_format, ...) PRINTF_LIKE(3);
struct finding *finding_latest(const struct node_evidence *seen);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);
/* Each returns the text to put into the advice, where Slurm's options for that change are to stand. */
const char *finding_ask_slurm(struct finding *finding, enum slurm_change_kind kind, double amount);
const char *finding_avoid_host(struct finding *finding, const char *host);
void finding_note(struct finding *finding, const char *key, double value);
/* Sets the span, and the gain if the stretch shrank to `needed_share` of its length. A small gain makes it a note. */
void finding_bound(struct finding *finding, const struct node_evidence *seen, const struct stretch *stretch,
                   double needed_share);
/* The same, for one that may take this share of the whole run. */
void finding_bound_share(struct finding *finding, double lost_share, double wall_seconds);
/* A new array of the GPUs that a finding's evidence is about, or NULL if it does not name them all. */
json_t *old_finding_gpu_indexes(const json_t *evidence);
bool finding_exists(const struct node_evidence *seen, const char *id);
double percent_of_run(const struct node_evidence *seen, const struct stretch *stretch);
/* What that is a share of: "the run", or "the time with readings". */
const char *run_words(const struct node_evidence *seen);
/* False for a log or a recording of a whole machine, which do not show what ran, or when. */
bool sees_a_job(const struct node_evidence *seen);
/* What the timeline's GPU signals are of: "GPU", or "busiest GPU". */
const char *busiest_gpu_words(const struct node_evidence *seen);

/* Tests on slices, which take the patient as their context. */
bool slice_is_steady(const struct slice *slice, const void *seen);
/* Also where it may be busy for all that is known. */
bool slice_has_busy_gpu(const struct slice *slice, const void *seen);
bool slice_swaps(const struct slice *slice, const void *seen);
bool slice_waits_for_storage(const struct slice *slice, const void *seen);
bool slice_waits_for_network(const struct slice *slice, const void *seen);

/* The job's bytes a second, from a slice's or a stretch's signals. They include file servers, which its own storage
 * counters can miss. */
double storage_read_rate(const double *of);
double storage_write_rate(const double *of);
/* Whether the job mostly waited for NFS requests that move no data, such as open and stat. */
bool storage_waits_are_small_operations(const double *of);

/* Whether the job holds nearly all of a GPU's memory from early on, and keeps its bandwidth busy, as a server does. */
bool gpu_serves_from_reserved_memory(const struct node_evidence *seen);
/* In a busy GPU. */
bool slice_is_bandwidth_bound(const struct slice *slice, const void *seen);

void find_cpu_problems(struct node_evidence *seen);
void find_slow_loaders(struct node_evidence *seen);
void find_memory_problems(struct node_evidence *seen);
void find_io_problems(struct node_evidence *seen);
void find_unused_gpus(struct node_evidence *seen);
void find_starved_gpus(struct node_evidence *seen);
/* Comes after find_starved_gpus, whose findings can explain short pauses. */
void find_idle_gpus(struct node_evidence *seen);
void find_slow_gpus(struct node_evidence *seen);
void find_gpu_memory_problems(struct node_evidence *seen);
/* These are facts, and hold for a run of any length. */
void find_oom_kills(struct node_evidence *seen);
void find_gpu_errors(struct node_evidence *seen);
void find_suspect_sensors(struct node_evidence *seen);
