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
    struct member *member;
    size_t next;
};

static void note_thread(int id, void *context)
{
    struct listing *listing = context;
    struct member *member = listing->member;
    /* The kernel lists threads oldest first, as they are kept here. */
    for (size_t i = listing->next; i < member->threads.count; i++) {
        if (member->threads.items[i].id == id) {
            member->threads.items[i].listed = true;
            listing->next = i + 1;
            return;
        }
    }
    for (size_t i = 0; i < listing->next; i++)
        if (member->threads.items[i].id == id) {
            member->threads.items[i].listed = true;
            return;
        }
    *ARRAY_PUSH(member->threads) = (struct thread){.id = id, .listed = true};
    listing->next = member->threads.count;
}

static void list_threads(struct member *member)
{
    struct listing listing = {.member = member};
    ARRAY_EACH (thread, member->threads)
        thread->listed = false;
    if (member->stat.threads == 1) {
        note_thread(member->pid, &listing);
    } else {
        char folder[32];
        snprintf(folder, sizeof(folder), "/proc/%d/task", (int)member->pid);
        process_each_number(folder, note_thread, &listing);
    }
    size_t kept = 0;
    ARRAY_EACH (thread, member->threads) {
        if (thread->listed) {
            member->threads.items[kept++] = *thread;
        } else {
            member_close_file(&thread->schedstat_fd);
            member_close_file(&thread->stat_fd);
        }
    }
    member->threads.count = kept;
}

static bool read_state(const struct member *member, struct thread *thread, struct process_stat *stat)
{
    char text[1024];
    if (member->stat.threads == 1 && thread->id == member->pid) {
        *stat = member->stat;
        return true;
    }
    return member_read_file(&thread->stat_fd, member->pid, thread->id, "stat", text, sizeof(text)) &&
           process_stat_parse(text, stat);
}

/* Some kernels never say where a thread waits. The others say nothing only if it has just woken. */
static bool has_asked_where, was_told_where;

/* A wait for file data is in the page cache's code, as it is for a disk, and so does not show here. */
static bool awaits_nfs(const struct member *member, const struct thread *thread)
{
    static const char *const functions[] = {"rpc_wait_bit_killable", "nfs_wait_bit_killable", "nfs4_wait_clnt_recover",
                                            "nfs4_delay", "nfs4_handle_exception"};
    char function[64];
    if (!has_asked_where && !file_server_is_possible())
        return false;
    has_asked_where = true;
    if (!path_read_text(function, sizeof(function), "/proc/%d/task/%d/wchan", (int)member->pid, (int)thread->id))
        return false;
    was_told_where |= !text_equal(function, "0");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_starts_with(function, functions[i]))
            return true;
    return false;
}

double members_awaiting_nfs(const struct member *members, size_t count)
{
    double awaiting = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t thread = 0; members[i].blocked && thread < members[i].threads.count; thread++)
            awaiting += members[i].threads.items[thread].awaits_nfs;
    return has_asked_where && !was_told_where ? NAN : awaiting;
}

static uint64_t advance(uint64_t *counter, uint64_t now)
{
    uint64_t rise = now > *counter ? now - *counter : 0;
    *counter += rise;
    return rise;
}

/* Returns false if the thread has ended. */
static bool read_thread(const struct member *member, struct thread *thread, struct thread_activity *activity)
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
        member_read_file(&thread->schedstat_fd, member->pid, thread->id, "schedstat", text, sizeof(text)) &&
        scan_u64s(&cursor, now, COLUMNS) == COLUMNS && now[SWITCHES] > 0;
    activity->has_schedstat |= has_schedstat;

    if (!has_schedstat || now[SWITCHES] != thread->switches || thread->state == 'R') {
        struct process_stat stat;
        if (!read_state(member, thread, &stat))
            return false;
        thread->state = stat.state;
        thread->awaits_nfs = stat.state == 'D' && awaits_nfs(member, thread);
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

void member_read_threads(struct member *member, struct thread_activity *activity)
{
    size_t alive = 0;
    ARRAY_EACH (thread, member->threads)
        alive += read_thread(member, thread, activity);
    if (alive != member->threads.count || alive != member->stat.threads) {
        list_threads(member);
        ARRAY_EACH (thread, member->threads)
            if (!thread->state)
                read_thread(member, thread, activity);
    }
    member->runnable = member->blocked = member->stopped = 0;
    ARRAY_EACH (thread, member->threads) {
        member->runnable += thread->state == 'R';
        member->blocked += thread->state == 'D';
        member->stopped += thread->state == 'T' || thread->state == 't';
    }
}

void member_add_usable_cpus(struct member *member, struct cpus *usable)
{
    ARRAY_EACH (thread, member->threads) {
        struct cpus own;
        if (thread->ran_lately && cpus_of(thread->id, &own))
            cpus_add_all(usable, &own);
        thread->ran_lately = false;
    }
}
