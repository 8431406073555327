#include "profile/waits/query.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* Each budget allows this share of a CPU. The credit pays for a job's start, when all is new. */
#define BUDGET_CPU_SHARE 0.0015
#define BUDGET_CREDIT_SECONDS 0.015

char query_state(struct query *query)
{
    const struct blocked_thread *thread = query->thread;
    char text[128];
    if (query->state)
        return query->state;
    bool is_read = job_process_read_file(thread->stat_fd, thread->pid, thread->tid, "stat", text, sizeof(text));
    const char *name_end = is_read ? strrchr(text, ')') : NULL;
    query->state = '?';
    if (name_end && name_end[1] && name_end[2])
        query->state = name_end[2];
    return query->state;
}

const char *query_wchan(struct query *query)
{
    char *name = query->wchan;
    if (*name)
        return name;
    if (!path_read_text(name, WCHAN_SIZE, "/proc/%d/task/%d/wchan", (int)query->thread->pid, (int)query->thread->tid))
        *name = '\0';
    name[strcspn(name, ". \n")] = '\0';
    if (!*name)
        text_copy(name, WCHAN_SIZE, "0");
    return name;
}

bool query_is_still_asleep(const struct query *query)
{
    const struct blocked_thread *thread = query->thread;
    char text[96];
    const char *cursor = text;
    uint64_t counters[3] = {0};
    if (job_process_read_file(thread->schedstat_fd, thread->pid, thread->tid, "schedstat", text, sizeof(text)))
        scan_u64s(&cursor, counters, COUNT_OF(counters));
    /* A kernel that keeps no such counters shows 0. */
    return counters[2] && counters[2] == thread->switches;
}

bool query_read_memory(const struct query *query, uint64_t address, void *data, size_t size)
{
    return address_space_read(query->thread->space, address, data, size);
}

void wait_set(struct wait *wait, enum wait_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *wait = (struct wait){kind};
    text_vformat(wait->target, sizeof(wait->target), format, args);
    va_end(args);
}

bool budget_has_credit(struct budget *budget, const struct query *query)
{
    budget->debt = fmax(budget->debt - (query->now - budget->time) * BUDGET_CPU_SHARE, 0);
    budget->time = query->now;
    /* Half of the credit is kept for waits that have no answer yet. */
    return budget->debt < (query->has_answer ? BUDGET_CREDIT_SECONDS / 2 : BUDGET_CREDIT_SECONDS);
}

void budget_charge(struct budget *budget, double *cpu_seconds)
{
    double before = *cpu_seconds;
    *cpu_seconds = clock_own_cpu();
    budget->debt += *cpu_seconds - before;
}
