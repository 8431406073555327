/*
 * Waits for a lock on a file. The holder comes from fdinfo of those that have the file open, since reading /proc/locks
 * holds up every process on the host that takes or drops a lock.
 */
#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"
#include "profile/waits/calls.h"
#include "profile/waits/descriptor_tables.h"
#include "profile/waits/wchan.h"

#include <fcntl.h>
#include <sys/file.h>

/* Descriptors that were read this recently are not read again. */
#define TABLE_LIFE_SECONDS 0.4

struct file_lock {
    bool is_flock, is_exclusive;
    uint64_t first, last;
};

/* The text is like "1: POSIX  ADVISORY  WRITE 1234 fe:00:56 0 EOF". */
static bool parse_lock(const char *text, struct file_lock *lock)
{
    char family[16], access[16];
    scan_skip_words(&text, 1);
    if (!scan_word(&text, family, sizeof(family)))
        return false;
    scan_skip_words(&text, 1);
    if (!scan_word(&text, access, sizeof(access)))
        return false;
    scan_skip_words(&text, 2);
    *lock = (struct file_lock){text_equal(family, "FLOCK"), text_equal(access, "WRITE")};
    if (!scan_u64(&text, &lock->first))
        return false;
    if (!scan_u64(&text, &lock->last))
        lock->last = UINT64_MAX;
    return text_is_one_of(family, (const char *const[]){"FLOCK", "POSIX", "OFDLCK", NULL});
}

static bool holds_conflicting_lock(const struct opening *opening, const struct file_lock *wanted)
{
    char text[4096];
    struct file_lock held;
    if (!path_read_text(text, sizeof(text), "/proc/%d/fdinfo/%d", (int)opening->pid, opening->fd))
        return false;
    for (const char *line = text; (line = scan_after_key(line, "lock:"));)
        if (parse_lock(line, &held) && held.is_flock == wanted->is_flock &&
            (held.is_exclusive || wanted->is_exclusive) && held.first <= wanted->last && wanted->first <= held.last)
            return true;
    return false;
}

/* `wanted` is NULL if it is not known. */
static void describe_lock(struct query *query, int fd, const struct file_lock *wanted, struct wait *wait)
{
    struct descriptor descriptor;
    struct openings openings = {0};
    if (!descriptor_read(query->thread->tid, fd, &descriptor)) {
        describe_by_wchan(query, wait);
        return;
    }
    describe_by_name(query, descriptor.link, wait);
    wait->kind = WAIT_LOCK;
    wait->may_change = true;
    if (!wanted)
        return;
    descriptor_tables_search_job(query, descriptor_key(descriptor.link), query->now - TABLE_LIFE_SECONDS, &openings);
    double cpu_seconds = clock_own_cpu();
    for (const struct opening *opening = openings.items; !wait->holder && opening < openings.items + openings.count;
         opening++)
        if (opening->pid != query->thread->pid && holds_conflicting_lock(opening, wanted))
            wait->holder = opening->pid;
    budget_charge(&query->finder->holder_budget, &cpu_seconds);
}

void describe_flock(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    struct file_lock wanted = {true, query->arguments[1] & LOCK_EX, 0, UINT64_MAX};
    describe_lock(query, (int)query->arguments[rule->first], &wanted, wait);
}

void describe_fcntl(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    int command = (int)query->arguments[1];
    struct flock range = {0};
    if (command != F_SETLKW && command != F_OFD_SETLKW) {
        describe_file_call(query, rule, wait);
        return;
    }
    bool is_known = query_read_memory(query, query->arguments[2], &range, sizeof(range)) &&
                    range.l_whence == SEEK_SET && range.l_len >= 0;
    uint64_t first = (uint64_t)range.l_start;
    struct file_lock wanted = {false, range.l_type == F_WRLCK, first,
                               range.l_len ? first + (uint64_t)range.l_len - 1 : UINT64_MAX};
    describe_lock(query, (int)query->arguments[rule->first], is_known ? &wanted : NULL, wait);
}
