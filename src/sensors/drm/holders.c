#include "sensors/drm/holders.h"

#include "base/clock.h"
#include "base/sort.h"
#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* Searching takes at most this share of one CPU. */
#define SEARCH_BUDGET 0.005
#define LONGEST_PAUSE_SECONDS 10.0
/* The job's end waits for a reading in progress, so a large process table is worked through in portions. */
#define OWNER_SECONDS_A_READING 0.01

struct pids {
    pid_t *items;
    size_t count, capacity;
};

static void add_pid(int number, void *pids)
{
    *ARRAY_PUSH(*(struct pids *)pids) = number;
}

static int by_falling_pid(const void *a, const void *b)
{
    return (*(const pid_t *)a < *(const pid_t *)b) - (*(const pid_t *)a > *(const pid_t *)b);
}

static void list_processes(struct holders *holders, const char *procfs)
{
    struct pids pids = {0};
    process_each_number(procfs, add_pid, &pids);
    ARRAY_SORT(pids, by_falling_pid);
    struct holders before = *holders;
    holders->all = (__typeof__(holders->all)){0};
    size_t next = 0;
    ARRAY_EACH (pid, pids) {
        while (next < before.all.count && before.all.items[next].pid > *pid)
            next++;
        struct holder *holder = ARRAY_PUSH(holders->all);
        *holder = (struct holder){.pid = *pid, .owner = OWNER_UNKNOWN, .cpu_nanoseconds = -1};
        if (next < before.all.count && before.all.items[next].pid == *pid) {
            *holder = before.all.items[next];
            before.all.items[next++].descriptors.items = NULL;
        }
    }
    holders_free(&before);
    free(pids.items);
}

static void find_owner(struct holder *holder, const struct sensing *sensing)
{
    if (!holder->knows_owner)
        holder->owner = gpu_owner_of(holder->pid, sensing, &holder->rank);
    holder->knows_owner = true;
}

struct card *holder_card_of_descriptor(struct holder *holder, int fd, const struct cards *cards, const char *procfs)
{
    char path[PATH_MAX], target[64] = {0};
    snprintf(path, sizeof(path), "%s/%d/fd/%d", procfs, (int)holder->pid, fd);
    if (readlink(path, target, sizeof(target) - 1) < 0)
        return NULL;
    holder->uses_kfd |= text_equal(target, "/dev/kfd");
    return text_starts_with(target, "/dev/dri/") ? cards_find_node(cards, text_basename(target)) : NULL;
}

struct search {
    struct holder *holder;
    const struct cards *cards;
    const struct sensing *sensing;
};

static void try_descriptor(int fd, void *context)
{
    const struct search *search = context;
    struct card *card = holder_card_of_descriptor(search->holder, fd, search->cards, search->sensing->procfs);
    if (!card)
        return;
    ARRAY_EACH (descriptor, search->holder->descriptors) {
        if (descriptor->fd == fd && descriptor->card == card) {
            descriptor->listed = true;
            return;
        }
    }
    *ARRAY_PUSH(search->holder->descriptors) = (struct card_descriptor){fd, card, true};
    find_owner(search->holder, search->sensing);
}

static void search_descriptors(struct holder *holder, const struct cards *cards, const struct sensing *sensing)
{
    /* A process that has not run has opened nothing. */
    int64_t nanoseconds = -1;
    if (process_cpu_nanoseconds(holder->pid, &nanoseconds) && nanoseconds == holder->cpu_nanoseconds)
        return;
    holder->cpu_nanoseconds = nanoseconds;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%d/fd", sensing->procfs, (int)holder->pid);
    ARRAY_EACH (descriptor, holder->descriptors)
        descriptor->listed = false;
    process_each_number(path, try_descriptor, &(struct search){holder, cards, sensing});
    size_t kept = 0;
    ARRAY_EACH (descriptor, holder->descriptors)
        if (descriptor->listed)
            holder->descriptors.items[kept++] = *descriptor;
    holder->descriptors.count = kept;
}

/* Returns the time at which the next search is due. */
static double search_all(struct holders *holders, bool of_job, const struct cards *cards, const struct sensing *sensing)
{
    double start = clock_own_cpu();
    ARRAY_EACH (holder, holders->all)
        if ((holder->owner == OWNER_JOB) == of_job)
            search_descriptors(holder, cards, sensing);
    return sensing->now + fmin((clock_own_cpu() - start) / SEARCH_BUDGET, LONGEST_PAUSE_SECONDS);
}

void holders_update(struct holders *holders, const struct cards *cards, const struct sensing *sensing)
{
    if (sensing->now >= holders->job_due) {
        list_processes(holders, sensing->procfs);
        double deadline = clock_monotonic() + OWNER_SECONDS_A_READING;
        ARRAY_EACH (holder, holders->all)
            if (!holder->knows_owner && clock_monotonic() < deadline)
                find_owner(holder, sensing);
        holders->job_due = search_all(holders, true, cards, sensing);
    }
    bool any_visible = false;
    ARRAY_EACH (card, *cards)
        any_visible |= card->visible;
    if (any_visible && sensing->now >= holders->others_due)
        holders->others_due = search_all(holders, false, cards, sensing);
}

void holders_free(struct holders *holders)
{
    ARRAY_EACH (holder, holders->all)
        free(holder->descriptors.items);
    free(holders->all.items);
}
