#include "profile/targets.h"

#include "base/environment.h"
#include "base/secrets.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#define WANTED_DESCRIPTORS 65536
#define SPARE_DESCRIPTORS 16

/* Each process takes three descriptors, beside those of its threads. Returns the limit. */
static int allow_descriptors(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max < WANTED_DESCRIPTORS ? files.rlim_max : WANTED_DESCRIPTORS;
    setrlimit(RLIMIT_NOFILE, &files);
    job_process_forget_files();
    return (int)files.rlim_cur;
}

void targets_open(struct targets *targets, const struct native_layer *native)
{
    *targets = (struct targets){.ranks = xcalloc(MAX_LOCAL_RANKS, sizeof(struct job)), .native = native};
    targets->descriptor_limit = (int)fmax(allow_descriptors() - SPARE_DESCRIPTORS, 0);
    tree_open(&targets->tree, &(struct job){.kind = JOB_LAUNCHED, .stage = JOB_PENDING});
    targets->waits = wait_finder_new(&targets->tree);
    if (!native)
        return;
    targets->unwinder = native->open(&targets->layers);
    targets->perf = perf_sampler_new(&targets->layers);
}

/* Returns why none of the rank's processes can be seen, if that is so. */
static enum refusal_cause why_unseen(const struct job *rank)
{
    if (rank->is_hidden)
        return REFUSAL_OTHER_NAMESPACE;
    if (!process_procfs_matches_namespace())
        return REFUSAL_FOREIGN_PROCFS;
    return refusal_diagnose(rank->pid, rank->pid, REFUSAL_NONE).cause == REFUSAL_HIDEPID ? REFUSAL_HIDEPID
                                                                                         : REFUSAL_NONE;
}

void targets_set_rank(struct targets *targets, size_t slot, const struct job *rank, enum yama_limit yama, int relay)
{
    while (targets->accesses.count <= slot)
        *ARRAY_PUSH(targets->accesses) = NULL;
    targets->ranks[slot] = *rank;
    if (targets->accesses.items[slot] || rank->stage != JOB_RUNNING) {
        if (relay >= 0)
            close(relay);
        return;
    }
    targets->accesses.items[slot] = rank_access_new(rank, yama, relay, &targets->layers);
    struct refusal refusal = {why_unseen(rank)};
    for (enum profile_layer layer = 0; refusal.cause && layer < LAYER_UNKNOWN; layer++)
        layers_note_lasting_refusal(&targets->layers, layer, &refusal);
    /* Its numbers would be those of other processes. */
    targets->ranks[slot].is_hidden |= refusal.cause == REFUSAL_FOREIGN_PROCFS;
    tree_rescan_rank(&targets->tree, rank);
    struct buffer variables = {0};
    if (rank->kind == JOB_ATTACHED && environment_read(rank->pid, &variables))
        secrets_add_environment(&variables);
    buffer_free(&variables);
}

double targets_relay_cpu_seconds(const struct targets *targets)
{
    double seconds = 0;
    ARRAY_EACH (access, targets->accesses)
        seconds += *access ? (*access)->relay.cpu_seconds : 0;
    return seconds;
}

void targets_discover(struct targets *targets, double now)
{
    struct sensing sensing = {.ranks = targets->ranks, .rank_count = targets->accesses.count, .now = now};
    tree_discover(&targets->tree, &sensing, false);
    /* The tree looks for children only of processes that have changed. Here that also marks the known ones. */
    ARRAY_EACH (found, targets->tree.processes) {
        if (!found->changed && targets->ranks[found->rank].stage == JOB_RUNNING) {
            found->changed = true;
            *ARRAY_PUSH(targets->processes) = target_process_new(targets, found);
        }
    }
}

struct target_thread *targets_find_thread(const struct targets *targets, pid_t tid, struct target_process **process)
{
    /* Thousands of threads may wait for one holder, so its last place is tried first. */
    static struct place {
        uint32_t process, thread;
    } places[1024];
    struct place *place = &places[(size_t)tid % COUNT_OF(places)];
    if (place->process < targets->processes.count) {
        *process = targets->processes.items[place->process];
        struct target_thread *thread = (*process)->threads.items;
        if (place->thread < (*process)->threads.count && thread[place->thread].tid == tid &&
            !thread[place->thread].is_gone)
            return &thread[place->thread];
    }
    ARRAY_EACH (candidate, targets->processes) {
        ARRAY_EACH (thread, (*candidate)->threads) {
            if (thread->tid == tid && !thread->is_gone) {
                *process = *candidate;
                *place = (struct place){(uint32_t)(candidate - targets->processes.items),
                                        (uint32_t)(thread - (*candidate)->threads.items)};
                return thread;
            }
        }
    }
    return NULL;
}

static void free_thread(struct targets *targets, struct target_thread *thread)
{
    job_process_close_file(&thread->schedstat_fd);
    job_process_close_file(&thread->syscall_fd);
    job_process_close_file(&thread->stat_fd);
    if (thread->perf)
        perf_sampler_forget(targets->perf, &thread->perf);
    free(thread->counts.items);
}

static void free_process(struct targets *targets, struct target_process *process)
{
    struct job_process *found = tree_find(&targets->tree, process->pid);
    if (found)
        found->gone = true;
    target_process_free(targets, process);
}

void targets_remove_gone(struct targets *targets, double now)
{
    size_t kept_processes = 0;
    ARRAY_EACH (item, targets->processes) {
        struct target_process *process = *item;
        size_t kept = 0;
        ARRAY_EACH (thread, process->threads) {
            if (thread->is_gone)
                free_thread(targets, thread);
            else if (thread != &process->threads.items[kept++])
                process->threads.items[kept - 1] = *thread;
        }
        process->threads.count = kept;
        if (kept)
            targets->processes.items[kept_processes++] = process;
        else
            free_process(targets, process);
    }
    if (kept_processes < targets->processes.count)
        tree_prune(&targets->tree);
    targets->processes.count = kept_processes;
    layers_follow_refusals(&targets->layers, now);
}
