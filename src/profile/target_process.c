#include "profile/targets.h"

#include "base/scan.h"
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
#define FEWEST_TELLING_SWITCHES 100

/* A job may measure itself, and so have jobmeter's processes among its own. */
static const char *const own_programs[] = {"jobmeter",        "jobmeter-rec",   "jobmeter-prof",
                                           "jobmeter-profil", "jobmeter-probe", "jm-supervisor",
                                           "jm-witness",      "jm-hydra-delay", NULL};

static void set_program(struct target_process *process, const char *name)
{
    text_copy(process->program, sizeof(process->program), name);
    text_make_printable(process->program);
    process->is_jobmeter = text_is_one_of(name, own_programs);
}

/* Returns -1, and closes `fd`, if too few descriptors are left. */
static int keep_if_room(const struct targets *targets, int fd)
{
    if (fd < targets->descriptor_limit)
        return fd;
    close(fd);
    return -1;
}

struct target_process *target_process_new(struct targets *targets, const struct job_process *found)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", (int)found->pid);
    struct target_process *process = xcalloc(1, sizeof(*process));
    process->pid = found->pid;
    process->rank = targets->ranks[found->rank].rank;
    process->slot = found->rank;
    process->access = (struct access){targets->accesses.items[found->rank], found->pid};
    process->tasks_fd = keep_if_room(targets, open(path, O_PATH | O_CLOEXEC));
    process->forked_without_exec = found->stat.forked_without_exec;
    set_program(process, found->stat.name);
    return process;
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
    struct thread_counters life = thread->counters_at_slice = thread->counters;
    if (life.switches >= FEWEST_TELLING_SWITCHES)
        sleep_rate_update(&thread->sleeps, tid, (double)life.switches / ((double)(life.run_nanoseconds + 1) * 1e-9),
                          listing->now);
}

static void list_threads(struct target_process *process, size_t living, double now)
{
    struct stat status;
    char path[64];
    /* The folder of a process that is gone counts no thread, and its path may be another's by now. */
    if (process->threads.count && fstat(process->tasks_fd, &status) == 0 && status.st_nlink == living + OWN_LINKS)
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

static void note_exec(struct targets *targets, struct target_process *process)
{
    close_layers(targets, process);
    access_reset(&process->access);
    process->growth = (struct process_growth){0};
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
    /* After vfork the address space is the parent's, and so outlives the exec. A refused one shows no exec at all. */
    if ((process->forked_without_exec && !stat.forked_without_exec) ||
        (process->is_open && process->space.maps < 0 && !text_equal(process->program, stat.name)))
        note_exec(targets, process);
    set_program(process, stat.name);
    process->forked_without_exec = stat.forked_without_exec;
}

/* A thread that sleeps on would otherwise keep the poorer sample for good. */
static void sample_afresh(struct targets *targets, struct target_process *process)
{
    close_layers(targets, process);
    ARRAY_EACH (thread, process->threads)
        thread->recheck_time = 0;
}

static bool may_hide_exec(const struct target_process *process)
{
    return process->forked_without_exec || process->is_jobmeter || (process->is_open && process->space.maps < 0);
}

void targets_update_threads(struct targets *targets, struct target_process *process, double now)
{
    size_t living = 0;
    bool has_run = !process->threads.count;
    bool is_over = job_is_over(&targets->ranks[process->slot]);
    if (access_should_retry(&process->access, now))
        sample_afresh(targets, process);
    ARRAY_EACH (thread, process->threads) {
        struct thread_counters before = thread->counters, after;
        if (thread->is_gone || (thread->is_gone = is_over || !targets_read_counters(process, thread, &after))) {
            /* The mappings can be read only while the thread lives under which they were opened. */
            if (thread->tid == process->space.pid)
                close_layers(targets, process);
            continue;
        }
        living++;
        thread->counters = after;
        thread->has_moved = !after.switches || memcmp(&before, &after, sizeof(after)) != 0;
        if (!thread->has_moved)
            continue;
        has_run = true;
        /* A new thread is read twice in its first tick. */
        if (now > thread->last_ran)
            sleep_rate_update(&thread->sleeps, thread->tid,
                              ((double)after.switches - (double)before.switches) / (now - thread->last_ran), now);
        thread->last_ran = now;
    }
    /* The last known thread may have started another before it ended. */
    if (!is_over && (has_run || living < process->threads.count))
        list_threads(process, living, now);
    ARRAY_EACH (thread, process->threads) {
        bool may_have_called_exec = thread->tid == process->pid && may_hide_exec(process);
        if (!thread->is_gone && thread->has_moved && (now >= thread->name_due || may_have_called_exec))
            read_name(targets, process, thread, now);
    }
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

static void open_address_space(struct targets *targets, struct target_process *process)
{
    pid_t tid = living_thread(process);
    struct address_space *space = &process->space;
    address_space_open(space, tid, access_open_memory(&process->access, tid));
    if (space->memory < targets->descriptor_limit && space->maps < targets->descriptor_limit)
        return;
    address_space_close(space);
    space->pid = tid;
    access_refuse(&process->access, &(struct refusal){REFUSAL_NO_DESCRIPTORS});
}

/* A process that hides even its mappings shows only by its name that it is Python. */
static void note_refused_layers(struct targets *targets, const struct target_process *process)
{
    if (targets->native)
        layers_note_refusal(&targets->layers, LAYER_NATIVE, process->pid);
    if (process->space.memory < 0 && text_starts_with(process->program, "python"))
        layers_note_refusal(&targets->layers, LAYER_PYTHON, process->pid);
}

void targets_prepare_process(struct targets *targets, struct target_process *process, double now)
{
    if (process->is_open && !address_space_begin_tick(&process->space, now)) {
        note_exec(targets, process);
        ARRAY_EACH (thread, process->threads) {
            thread->found = now;
            read_name(targets, process, thread, now);
            /* Whether a file may be read was decided for the earlier program. */
            job_process_close_file(&thread->syscall_fd);
        }
    }
    if (process->is_jobmeter)
        return;
    if (!process->is_open) {
        open_address_space(targets, process);
        process->python = python_new(&process->space, &targets->layers);
        if (targets->native)
            process->native = targets->native->open_process(targets->unwinder, &process->space);
        process->is_open = true;
    }
    if (process->access.is_refused)
        note_refused_layers(targets, process);
    process->has_python = python_begin_tick(process->python);
}

void target_process_free(struct targets *targets, struct target_process *process)
{
    close_layers(targets, process);
    access_reset(&process->access);
    if (process->tasks_fd >= 0)
        close(process->tasks_fd);
    free(process->threads.items);
    free(process);
}
