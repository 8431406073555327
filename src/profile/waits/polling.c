/* Waits for any of several descriptors: poll, select and epoll. The most telling one is named. */
#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"
#include "profile/waits/calls.h"
#include "profile/waits/descriptors.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define MAX_POLLED 64
#define MAX_SELECT_DESCRIPTORS 4096
#define WORD_BITS 64
#define SELECT_SETS 3
/* A larger set is not gone through at each tick. Its choice stands for a multiple of the time that it took. */
#define SMALL_SET 6
#define CHOICE_LIFE_BY_COST 1000
#define LONGEST_CHOICE_SECONDS 10.0
#define POLL_CHOICES 64
/* The kernel lists an epoll set whole, at over 1 µs an entry, and the job gets none of its events meanwhile. */
#define MAX_EPOLL_DESCRIPTORS 2048
#define DESCRIPTOR_COUNT_LIFE_SECONDS 1.0

struct polled_set {
    int fds[MAX_POLLED];
    size_t count;
    bool is_cut;
};

struct poll_choice {
    pid_t tid;
    uint64_t argument; /* This is the call's first, which tells one of the thread's sets from another. */
    int fd;
    uint64_t key;
    double expires;
    bool has_alternative;
};

typedef bool set_reader(struct query *query, struct polled_set *set);

static void add_descriptor(struct polled_set *set, int fd)
{
    if (set->count < MAX_POLLED)
        set->fds[set->count++] = fd;
    else
        set->is_cut = true;
}

static bool read_poll_set(struct query *query, struct polled_set *set)
{
    struct pollfd entries[4 * MAX_POLLED];
    size_t count = (uint32_t)query->arguments[1];
    if ((set->is_cut = count > COUNT_OF(entries)))
        count = COUNT_OF(entries);
    if (!query_read_memory(query, query->arguments[0], entries, count * sizeof(*entries)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (entries[i].fd >= 0)
            add_descriptor(set, entries[i].fd);
    return true;
}

static bool read_select_set(struct query *query, struct polled_set *set)
{
    uint64_t any[MAX_SELECT_DESCRIPTORS / WORD_BITS] = {0}, words[COUNT_OF(any)];
    size_t limit = (uint32_t)query->arguments[0];
    if ((set->is_cut = limit > MAX_SELECT_DESCRIPTORS))
        limit = MAX_SELECT_DESCRIPTORS;
    size_t word_count = (limit + WORD_BITS - 1) / WORD_BITS;
    for (size_t place = 1; place <= SELECT_SETS; place++) {
        if (!query->arguments[place])
            continue;
        if (!query_read_memory(query, query->arguments[place], words, word_count * sizeof(*words)))
            return false;
        for (size_t i = 0; i < word_count; i++)
            any[i] |= words[i];
    }
    for (size_t fd = 0; fd < limit; fd++)
        if (any[fd / WORD_BITS] >> fd % WORD_BITS & 1)
            add_descriptor(set, (int)fd);
    return true;
}

/* Only the size of the process's table of descriptors tells beforehand how large a set can be. */
static bool has_few_descriptors(struct query *query)
{
    struct wait_finder *finder = query->finder;
    char text[1024];
    uint64_t size;
    if (finder->few_descriptors_pid == query->thread->pid && query->now < finder->few_descriptors_until)
        return true;
    if (!path_read_text(text, sizeof(text), "/proc/%d/status", (int)query->thread->tid) ||
        !scan_keyed_u64(text, "FDSize:", &size) || size > MAX_EPOLL_DESCRIPTORS)
        return false;
    finder->few_descriptors_pid = query->thread->pid;
    finder->few_descriptors_until = query->now + DESCRIPTOR_COUNT_LIFE_SECONDS;
    return true;
}

static bool read_epoll_set(struct query *query, struct polled_set *set)
{
    char text[8192];
    uint64_t fd;
    if (!has_few_descriptors(query) ||
        !path_read_text(text, sizeof(text), "/proc/%d/fdinfo/%d", (int)query->thread->tid, (int)query->arguments[0]))
        return false;
    /* The last line may have been cut off within its number. */
    for (const char *line = text; (line = scan_after_key(line, "tfd:"));)
        if (scan_u64(&line, &fd) && *line == ' ' && fd <= INT_MAX)
            add_descriptor(set, (int)fd);
    return true;
}

static struct poll_choice *choice_of(struct query *query)
{
    if (!query->finder->poll_choices)
        query->finder->poll_choices = xcalloc(POLL_CHOICES, sizeof(struct poll_choice));
    return &query->finder->poll_choices[query->thread->tid % POLL_CHOICES];
}

static enum interest describe_earlier_choice(struct query *query, struct wait *wait)
{
    const struct poll_choice *choice = choice_of(query);
    struct descriptor descriptor;
    if (choice->tid != query->thread->tid || choice->argument != query->arguments[0] || query->now >= choice->expires ||
        !descriptor_read(choice->tid, choice->fd, &descriptor) || descriptor_key(descriptor.link) != choice->key)
        return INTEREST_NONE;
    enum interest interest = describe_descriptor(query, &descriptor, true, wait);
    wait->may_change = true;
    wait->has_alternative = choice->has_alternative;
    return interest;
}

static bool is_open_to_outsiders(enum interest interest, const struct wait *wait)
{
    return interest == INTEREST_LISTENER || interest == INTEREST_TERMINAL || interest == INTEREST_TIMER ||
           interest == INTEREST_OTHER || (interest != INTEREST_WAKE_UP && wait->kind == WAIT_PIPE && !wait->holder);
}

/* A tie in interest goes to the lowest descriptor, so that the choice does not depend on the set's order. */
static enum interest choose(struct query *query, const struct polled_set *set, double started, struct wait *wait)
{
    enum interest best = INTEREST_NONE;
    struct poll_choice choice = {query->thread->tid, query->arguments[0], .has_alternative = set->is_cut};
    bool may_change = false;
    for (size_t i = 0; i < set->count; i++) {
        struct descriptor descriptor;
        struct wait candidate;
        if (!descriptor_read(query->thread->tid, set->fds[i], &descriptor))
            continue;
        enum interest interest = describe_descriptor(query, &descriptor, true, &candidate);
        may_change |= candidate.may_change;
        choice.has_alternative |= set->count > 1 && is_open_to_outsiders(interest, &candidate);
        if (interest > best || (interest == best && descriptor.fd < choice.fd)) {
            best = interest;
            *wait = candidate;
            choice.fd = descriptor.fd;
            choice.key = descriptor_key(descriptor.link);
        }
    }
    wait->may_change = may_change;
    wait->has_alternative = choice.has_alternative;
    if (set->count > SMALL_SET && best > INTEREST_WAKE_UP) {
        choice.expires = query->now + fmin((clock_monotonic() - started) * CHOICE_LIFE_BY_COST, LONGEST_CHOICE_SECONDS);
        *choice_of(query) = choice;
    }
    return best;
}

static void describe_set(struct query *query, const struct call_rule *rule, set_reader *read_set, struct wait *wait)
{
    struct polled_set set = {0};
    bool has_timeout =
        rule->first == NO_ARGUMENT ? query->arguments[rule->second] != 0 : (int)query->arguments[rule->first] >= 0;
    if (describe_earlier_choice(query, wait) != INTEREST_NONE) {
        wait->has_alternative |= has_timeout;
        return;
    }
    double started = clock_monotonic();
    wait_set(wait, WAIT_OTHER, "several descriptors");
    if (!read_set(query, &set))
        return;
    enum interest interest = choose(query, &set, started, wait);
    wait->has_alternative |= has_timeout;
    /* An event loop with nothing but a timer to wait for still listens to its own wake-up call. */
    bool waits_for_time = has_timeout && !set.is_cut && (!set.count || interest == INTEREST_WAKE_UP);
    if (waits_for_time)
        *wait = (struct wait){WAIT_SLEEP, .may_change = wait->may_change};
    else if (!set.count && !set.is_cut)
        wait_set(wait, WAIT_OTHER, "%s", read_set == read_epoll_set ? "epoll" : "a signal");
    /* Another thread may add to an epoll set. */
    wait->may_change |= read_set == read_epoll_set;
}

void describe_poll(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    describe_set(query, rule, read_poll_set, wait);
}

void describe_select(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    describe_set(query, rule, read_select_set, wait);
}

void describe_epoll(struct query *query, const struct call_rule *rule, struct wait *wait)
{
    describe_set(query, rule, read_epoll_set, wait);
}
