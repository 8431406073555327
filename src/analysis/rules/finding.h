/* A finding, and what a rule sees of one node. docs/findings.md states every rule and bound. */
#pragma once

#include "analysis/code/places.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/slurm_change.h"
#include "analysis/timeline.h"
#include "model/ranks.h"

#define SHORTEST_JUDGED_SECONDS 2.0
/* A slowdown is a warning if this share of the run is at stake. */
#define WARNING_SHARE 0.15
/* A GPU that is less busy than this waits for its input. */
#define STARVED_GPU_PERCENT 75
/* The figure is a mean over up to eight engines, and one stream can use only one of them. */
#define BUSY_VIDEO_PERCENT 10

struct code_list {
    struct summary_code *items;
    size_t count, capacity;
};

struct finding {
    const struct rule *rule;
    enum severity severity;
    struct evidence evidence; /* A rule sets what it knows, unrounded. Reports leave out the rest, and any NAN. */
    struct name_list hosts;
    struct code_list code; /* See finding_code.h. */
    struct finding_wait wait;
    ARRAY(struct finding_waiter) waiters;
    char summary[800], advice[500];
    double from, to;
    double most_gain;   /* It bounds the seconds that a fix saves: 0 if it saves none, and NAN if no bound is known. */
    double likely_gain; /* Following the advice should save these seconds. It is NAN without a basis. */
    double priority;    /* It orders the findings, and is the share of the run that is likely at stake. */
    struct slurm_change change;
    const char *verdict; /* If it is set, this static text replaces the rule's verdict. */
    double power_share;  /* If it is above 0, it is the power in the time to be gained, over the mean of the span. */
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

/* A GPU_RULE or a NODE_RULE sees this much of its node. */
struct node_evidence {
    const struct rule *rule; /* This is the rule that is running. */
    const struct node *node;
    const struct summary_job *job;
    struct timeline timeline; /* It is empty unless the run is well sampled. */
    struct critical_path path;
    struct code_places places; /* These are of the whole path. */
    double cores_allowed, affinity_cores, quota_cores, machine_cores;
    double peak_cgroup_memory_bytes;
    size_t ranks;
    bool is_launched; /* A launcher such as mpirun started the job as ranks. */
    bool under_slurm;
    bool chose_its_cores; /* A scheduler, a quota or an affinity gave it its cores, and not just the machine's size. */
    struct findings findings;
};

/* Adds a finding of the running rule. It starts as a warning over the whole run, without a gain or advice.
 * The pointer is valid until the next one is added. */
struct finding *finding_add(struct node_evidence *seen, const char *summary_format, ...) PRINTF_LIKE(2);
/* Starts such a finding in any list, without a summary or hosts. */
struct finding *findings_push(struct findings *findings, const struct rule *rule, double wall_seconds);
/* Adds a sentence to the summary. */
void finding_say(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2);
/* Each returns the text to put into the advice, where Slurm's options for that change are to stand. */
const char *finding_ask_slurm(struct finding *finding, enum slurm_change_kind kind, double amount);
const char *finding_avoid_host(struct finding *finding, const char *host);
/* Sets the span, and the gain if the stretch shrank to `needed_share` of its length. A small gain makes it a note. */
void finding_bound(struct finding *finding, const struct node_evidence *seen, const struct stretch *stretch,
                   double needed_share);
/* Sets the gain and the severity of a problem that may take this share of the whole run. */
void finding_bound_share(struct finding *finding, double lost_share, double wall_seconds);
/* Rounds each number to two decimals, or from 1000 on to a whole one. */
void finding_round_evidence(struct finding *finding);
void code_list_free(struct code_list *code);
void finding_free(struct finding *finding);

/* Says whether an earlier rule has made a finding on this node. */
bool finding_exists(const struct node_evidence *seen, enum rule_id id);
double percent_of_run(const struct node_evidence *seen, const struct stretch *stretch);
/* Names the whole of that percentage: "the run", or "the time with readings". */
const char *run_words(const struct node_evidence *seen);
/* Gives false for a log or a recording of a whole machine, which do not show what ran, or when. */
bool sees_a_job(const struct node_evidence *seen);
/* Names what the timeline's GPU signals describe: "GPU", or "busiest GPU". */
const char *busiest_gpu_words(const struct node_evidence *seen);

/* These tests for timeline_where ignore their context. */
bool slice_is_steady(const struct slice *slice, const void *context);
/* A GPU whose use was not read counts as busy. */
bool slice_has_busy_gpu(const struct slice *slice, const void *context);
