/* The table of rules, each of which makes one kind of finding. rules.def has its rows. */
#pragma once

#include "model/summary.h"

#define GPU_RULE(constant, ...) constant,
#define NODE_RULE GPU_RULE
#define RUN_RULE GPU_RULE

enum rule_id {
    RULE_UNKNOWN, /* A saved summary can hold the findings of another version. */
#include "analysis/rules/rules.def"
    RULE_COUNT,
};

#undef GPU_RULE
#undef NODE_RULE
#undef RUN_RULE

struct node_evidence;
struct run_evidence;

#define GPU_RULE(constant, id, function, ...) void function(struct node_evidence *seen, const struct gpu_record *gpu);
#define NODE_RULE(constant, id, function, ...) void function(struct node_evidence *seen);
#define RUN_RULE(constant, id, function, ...) void function(struct run_evidence *seen);

#include "analysis/rules/rules.def"

#undef GPU_RULE
#undef NODE_RULE
#undef RUN_RULE

/* This says which runs a rule can judge. Each includes those above it. */
enum rule_range {
    WELL_SAMPLED_RUN,
    LONG_ENOUGH_RUN, /* It may have any number of samples. */
    ANY_RUN,
};

struct rule {
    enum rule_id id;
    const char *name; /* A summary gives it as the finding's "id". */
    /* A row's scope decides which one of these three is set. */
    void (*check_gpu)(struct node_evidence *seen, const struct gpu_record *gpu);
    void (*check_node)(struct node_evidence *seen);
    void (*check_run)(struct run_evidence *seen);
    enum resource resource; /* A warning makes it the bottleneck, unless it is RESOURCE_NONE. */
    const char *verdict;    /* It is the run's verdict if a warning of this rule comes first. */

    enum rule_id explains[12]; /* Their findings are symptoms of this one, and so come after it. */
    enum rule_range holds_for;
    bool is_about_code; /* It blames the code that it names, which then needs no other finding. */
    bool asks_for_less; /* Its advice holds only after a successful run, and only if it holds on every node. */
    enum resource hides_need_for; /* The job would have used more of this, so Slurm's request for it is not lowered. */
    bool blames_others;           /* Its findings come after the warnings about the job's own code. */
    bool can_end_job;             /* In a job that failed, its warnings come before those on tuning. */

    /* The rest tell a comparison when two findings are the same, and when a run could not have shown one. */
    bool is_event;             /* It happened, however long the run was and however it ended. */
    unsigned gpu_figures[3];   /* A rule about GPUs needs one of these, which are offsets in struct summary_gpu. */
    bool also_reads_processes; /* A rule that has no `gpu_figures` always does. */
    bool names_host_by_chance; /* The host that it names is no part of its subject. */
    bool names_gpu_by_chance;
};

/* The row of RULE_UNKNOWN is zeroed. */
extern const struct rule rule_table[RULE_COUNT];

#define RULE_EACH(rule_) for (const struct rule *(rule_) = rule_table + 1; (rule_) < rule_table + RULE_COUNT; (rule_)++)

/* Gives the row of RULE_UNKNOWN, and never NULL, if no rule has the finding's id. */
const struct rule *rule_of(const struct summary_finding *finding);
bool rule_explains(const struct rule *cause, const struct rule *symptom);
bool rule_is_about_gpus(const struct rule *rule);
/* Says whether any of the summary's GPUs has one of the rule's `gpu_figures`. */
bool rule_has_gpu_figures(const struct rule *rule, const struct summary *summary);
bool rule_reads_processes(const struct rule *rule);

/* Gives the summary's first finding of that rule, or NULL. */
const struct summary_finding *summary_finding_of(const struct summary *summary, enum rule_id id);
/* Returns false for a note without advice, which only says where the time went. */
bool finding_asks_for_change(const struct summary_finding *finding);
/* Gives the GPUs that a finding is about, or none if its evidence does not name them all. The caller frees `items`. */
struct integers finding_gpu_indexes(const struct evidence *evidence);
