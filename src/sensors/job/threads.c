/* The threads of one process: how long each ran and waited for a core, and in what state it is. */
#include "base/file_server.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/job/process.h"
#include "sensors/source.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

struct listing {
    struct job_process *process;
    size_t next;
};

static void note_thread(int id, void *context)
{
    struct listing *listing = context;
    struct job_process *process = listing->process;
    /* The kernel lists threads oldest first, as they are kept here. */
    for (size_t i = listing->next; i < process->threads.count; i++) {
        if (process->threads.items[i].id == id) {
            process->threads.items[i].listed = true;
            listing->next = i + 1;
            return;
        }
    }
    for (size_t i = 0; i < listing->next; i++)
        if (process->threads.items[i].id == id) {
            process->threads.items[i].listed = true;
            return;
        }
    *ARRAY_PUSH(process->threads) = (struct thread){.id = id, .listed = true};
    listing->next = process->threads.count;
}

static void list_threads(struct job_process *process)
{
    struct listing listing = {.process = process};
    ARRAY_EACH (thread, process->threads)
        thread->listed = false;
    if (process->stat.threads == 1) {
        note_thread(process->pid, &listing);
    } else {
        char folder[32];
        snprintf(folder, sizeof(folder), "/proc/%d/task", (int)process->pid);
        process_each_number(folder, note_thread, &listing);
    }
    size_t kept = 0;
    ARRAY_EACH (thread, process->threads) {
        if (thread->listed) {
            process->threads.items[kept++] = *thread;
        } else {
            job_process_close_file(&thread->schedstat_fd);
            job_process_close_file(&thread->stat_fd);
        }
    }
    process->threads.count = kept;
}

static bool read_state(const struct job_process *process, struct thread *thread, struct process_stat *stat)
{
    char text[1024];
    if (process->stat.threads == 1 && thread->id == process->pid) {
        *stat = process->stat;
        return true;
    }
    return job_process_read_file(&thread->stat_fd, process->pid, thread->id, "stat", text, sizeof(text)) &&
           process_stat_parse(text, stat);
}

/* Some kernels never say where a thread waits. The others say nothing only if it has just woken. */
static bool has_asked_where, was_told_where;

/* A wait for file data is in the page cache's code, as it is for a disk, and so does not show here. */
static bool awaits_nfs(const struct job_process *process, const struct thread *thread)
{
    static const char *const functions[] = {"rpc_wait_bit_killable", "nfs_wait_bit_killable", "nfs4_wait_clnt_recover",
                                            "nfs4_delay", "nfs4_handle_exception"};
    char function[64];
    if (!has_asked_where && !file_server_client_is_loaded())
        return false;
    has_asked_where = true;
    if (!path_read_text(function, sizeof(function), "/proc/%d/task/%d/wchan", (int)process->pid, (int)thread->id))
        return false;
    was_told_where |= !text_equal(function, "0");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_starts_with(function, functions[i]))
            return true;
    return false;
}

double processes_awaiting_nfs(const struct job_process *processes, size_t count)
{
    double awaiting = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t thread = 0; processes[i].blocked && thread < processes[i].threads.count; thread++)
            awaiting += processes[i].threads.items[thread].awaits_nfs;
    return has_asked_where && !was_told_where ? NAN : awaiting;
}

static uint64_t advance(uint64_t *counter, uint64_t now)
{
    uint64_t rise = now > *counter ? now - *counter : 0;
    *counter += rise;
    return rise;
}

/* Returns false if the thread has ended. */
static bool read_thread(const struct job_process *process, struct thread *thread, struct thread_activity *activity)
{
    enum {
        RUN,
        WAIT,
        SWITCHES,
        COLUMNS
    };
    char text[96];
    const char *cursor = text;
    uint64_t now[COLUMNS] = {0};
    /* Some kernels lack the file, or fill it with zeros. */
    bool has_schedstat =
        job_process_read_file(&thread->schedstat_fd, process->pid, thread->id, "schedstat", text, sizeof(text)) &&
        scan_u64s(&cursor, now, COLUMNS) == COLUMNS && now[SWITCHES] > 0;
    activity->has_schedstat |= has_schedstat;

    if (!has_schedstat || now[SWITCHES] != thread->switches || thread->state == 'R') {
        struct process_stat stat;
        if (!read_state(process, thread, &stat))
            return false;
        thread->state = stat.state;
        thread->awaits_nfs = stat.state == 'D' && awaits_nfs(process, thread);
        if (!has_schedstat)
            now[RUN] = (stat.user_ticks + stat.system_ticks) * (1000000000U / (uint64_t)sysconf(_SC_CLK_TCK));
    }
    uint64_t ran = advance(&thread->run_nanoseconds, now[RUN]);
    thread->ran_lately |= ran > 0;
    activity->run_nanoseconds += ran;
    activity->wait_nanoseconds += advance(&thread->wait_nanoseconds, now[WAIT]);
    activity->switches += advance(&thread->switches, now[SWITCHES]);
    if (ran > activity->busiest_nanoseconds)
        activity->busiest_nanoseconds = ran;
    return true;
}

void job_process_read_threads(struct job_process *process, struct thread_activity *activity)
{
    size_t alive = 0;
    ARRAY_EACH (thread, process->threads)
        alive += read_thread(process, thread, activity);
    if (alive != process->threads.count || alive != process->stat.threads) {
        list_threads(process);
        ARRAY_EACH (thread, process->threads)
            if (!thread->state)
                read_thread(process, thread, activity);
    }
    process->runnable = process->blocked = process->stopped = 0;
    ARRAY_EACH (thread, process->threads) {
        process->runnable += thread->state == 'R';
        process->blocked += thread->state == 'D';
        process->stopped += thread->state == 'T' || thread->state == 't';
    }
}

void job_process_add_usable_cpus(struct job_process *process, struct cpus *usable)
{
    ARRAY_EACH (thread, process->threads) {
        struct cpus own;
        if (thread->ran_lately && cpus_of(thread->id, &own))
            cpus_add_all(usable, &own);
        thread->ran_lately = false;
    }
}
