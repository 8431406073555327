#include "profile/targets.h"

#include "base/environment.h"
#include "base/scan.h"
#include "base/secrets.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A thread mostly names itself as it starts, so its name is read again at this multiple of its age. */
#define NAME_AGE_FACTOR 3
#define LONGEST_NAME_SECONDS 30.0
/* A folder's count of links includes its own two names. */
#define OWN_LINKS 2

void targets_open(struct targets *targets, const struct native_layer *native)
{
    *targets = (struct targets){.ranks = xcalloc(MAX_LOCAL_RANKS, sizeof(struct job)), .native = native};
    tree_open(&targets->tree, &(struct job){.kind = JOB_LAUNCHED, .stage = JOB_PENDING});
    targets->waits = wait_finder_new(&targets->tree);
    if (!native)
        return;
    targets->unwinder = native->open(&targets->layers);
    targets->perf = perf_sampler_new(&targets->layers);
}

void targets_set_rank(struct targets *targets, size_t slot, const struct job *rank, int relay)
{
    while (targets->accesses.count <= slot)
        *ARRAY_PUSH(targets->accesses) = NULL;
    targets->ranks[slot] = *rank;
    if (targets->accesses.items[slot] || rank->stage != JOB_RUNNING) {
        if (relay >= 0)
            close(relay);
        return;
    }
    targets->accesses.items[slot] = access_new(relay, &targets->layers);
    tree_rescan_rank(&targets->tree, rank);
    struct buffer variables = {0};
    if (rank->kind == JOB_ATTACHED && environment_read(rank->pid, &variables))
        secrets_add_environment(&variables);
    buffer_free(&variables);
}

static void add_process(struct targets *targets, struct job_process *found)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", (int)found->pid);
    struct target_process *process = xcalloc(1, sizeof(*process));
    process->pid = found->pid;
    process->rank = targets->ranks[found->rank].rank;
    process->access = targets->accesses.items[found->rank];
    process->tasks_fd = open(path, O_PATH | O_CLOEXEC);
    process->forked_without_exec = found->stat.forked_without_exec;
    text_copy(process->program, sizeof(process->program), found->stat.name);
    *ARRAY_PUSH(targets->processes) = process;
}

void targets_discover(struct targets *targets, double now)
{
    struct sensing sensing = {.ranks = targets->ranks, .rank_count = targets->accesses.count, .now = now};
    tree_discover(&targets->tree, &sensing, false);
    /* The tree looks for children only of processes that have changed. Here that also marks the known ones. */
    ARRAY_EACH (found, targets->tree.processes) {
        if (!found->changed && targets->accesses.items[found->rank]) {
            found->changed = true;
            add_process(targets, found);
        }
    }
}

bool targets_read_stat(const struct target_process *process, struct target_thread *thread, struct process_stat *stat)
{
    char text[1024];
    return job_process_read_file(&thread->stat_fd, process->pid, thread->tid, "stat", text, sizeof(text)) &&
           process_stat_parse(text, stat);
}

bool targets_read_counters(const struct target_process *process, struct target_thread *thread,
                           struct thread_counters *counters)
{
    char text[96];
    const char *cursor = text;
    uint64_t values[3] = {0};
    struct process_stat stat;
    bool is_read =
        job_process_read_file(&thread->schedstat_fd, process->pid, thread->tid, "schedstat", text, sizeof(text));
    if (is_read)
        scan_u64s(&cursor, values, COUNT_OF(values));
    *counters = (struct thread_counters){values[0], values[1], values[2]};
    /* Some kernels lack the file, and their threads' counters stay 0. */
    return is_read || (errno == ENOENT && targets_read_stat(process, thread, &stat));
}

struct listing {
    struct target_process *process;
    size_t known, next;
    double now;
};

static void note_thread(int tid, void *context)
{
    struct listing *listing = context;
    struct target_process *process = listing->process;
    /* Threads are listed in the order of their creation, so the search mostly ends at its first step. */
    for (size_t i = 0; i < listing->known; i++) {
        size_t place = (listing->next + i) % listing->known;
        if (process->threads.items[place].tid == tid && !process->threads.items[place].is_gone) {
            listing->next = place + 1;
            return;
        }
    }
    struct target_thread *thread = ARRAY_PUSH(process->threads);
    *thread = (struct target_thread){.tid = tid, .found = listing->now, .last_ran = listing->now, .has_moved = true};
    thread->is_gone = !targets_read_counters(process, thread, &thread->counters);
    thread->counters_at_slice = thread->counters;
}

static void list_threads(struct target_process *process, size_t living, double now)
{
    struct stat status;
    char path[64];
    if (fstat(process->tasks_fd, &status) == 0 && status.st_nlink == living + OWN_LINKS && living)
        return;
    snprintf(path, sizeof(path), "/proc/%d/task", (int)process->pid);
    process_each_number(path, note_thread, &(struct listing){process, process->threads.count, 0, now});
}

static void close_layers(struct targets *targets, struct target_process *process)
{
    if (!process->is_open)
        return;
    if (process->native)
        targets->native->close_process(process->native);
    python_free(process->python);
    address_space_close(&process->space);
    wait_finder_forget(targets->waits, process->pid);
    process->is_open = process->has_python = false;
    process->native = NULL;
}

static void read_name(struct targets *targets, struct target_process *process, struct target_thread *thread, double now)
{
    struct process_stat stat;
    if (!targets_read_stat(process, thread, &stat))
        return;
    thread->name_due = now + fmin((now - thread->found) * NAME_AGE_FACTOR, LONGEST_NAME_SECONDS);
    text_make_printable(stat.name);
    text_copy(thread->name, sizeof(thread->name), stat.name);
    if (thread->tid != process->pid)
        return;
    text_copy(process->program, sizeof(process->program), stat.name);
    /* After vfork the address space is the parent's, and so outlives the exec. */
    if (process->forked_without_exec && !stat.forked_without_exec)
        close_layers(targets, process);
    process->forked_without_exec = stat.forked_without_exec;
}

bool targets_update_threads(struct targets *targets, struct target_process *process, double now)
{
    size_t living = 0;
    bool has_run = !process->threads.count;
    ARRAY_EACH (thread, process->threads) {
        struct thread_counters before = thread->counters, after;
        if (thread->is_gone || (thread->is_gone = !targets_read_counters(process, thread, &after)))
            continue;
        living++;
        thread->counters = after;
        thread->has_moved = !after.switches || memcmp(&before, &after, sizeof(after)) != 0;
        if (!thread->has_moved)
            continue;
        has_run = true;
        thread->switches_per_second = (double)(after.switches - before.switches) / (now - thread->last_ran);
        thread->last_ran = now;
    }
    /* The last known thread may have started another before it ended. */
    if (has_run || living < process->threads.count)
        list_threads(process, living, now);
    ARRAY_EACH (thread, process->threads) {
        bool may_have_called_exec = process->forked_without_exec && thread->tid == process->pid;
        if (!thread->is_gone && thread->has_moved && (now >= thread->name_due || may_have_called_exec))
            read_name(targets, process, thread, now);
    }
    return has_run;
}

/* Once the main thread has left, /proc shows the process's memory only under another thread. */
static pid_t living_thread(struct target_process *process)
{
    struct process_stat stat;
    ARRAY_EACH (thread, process->threads)
        if (!thread->is_gone && targets_read_stat(process, thread, &stat) && stat.state != 'Z')
            return thread->tid;
    return process->pid;
}

void targets_prepare_process(struct targets *targets, struct target_process *process, double now)
{
    if (process->is_open && !address_space_begin_tick(&process->space, now)) {
        close_layers(targets, process);
        ARRAY_EACH (thread, process->threads) {
            thread->found = now;
            read_name(targets, process, thread, now);
            /* Whether a file may be read was decided for the earlier program. */
            job_process_close_file(&thread->syscall_fd);
        }
    }
    if (!process->is_open) {
        pid_t tid = living_thread(process);
        address_space_open(&process->space, tid, access_open_memory(process->access, tid));
        process->python = python_new(&process->space, &targets->layers);
        if (targets->native)
            process->native = targets->native->open_process(targets->unwinder, &process->space);
        process->is_open = true;
    }
    process->has_python = python_begin_tick(process->python);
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
    close_layers(targets, process);
    if (process->tasks_fd >= 0)
        close(process->tasks_fd);
    free(process->threads.items);
    free(process);
}

void targets_remove_gone(struct targets *targets)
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
}
