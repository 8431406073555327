/* libjobmeter. It runs inside the job, so it prints nothing, keeps no descriptor, and starts no thread. */
#include "marks/table.h"

#pragma GCC visibility push(default)
#include "jobmeter.h"
#include "marks/calls.h"
#pragma GCC visibility pop

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SEARCH_AGAIN_SECONDS 2
#define MAX_WAITS 1000
#define NO_HOLDER (-1)
#define THREAD_BITS 64
#define MAX_THREAD_PROBES 8

static struct recording {
    /* A table is never unmapped, since another thread may be in it. A later table takes its place. */
    struct mark_table *_Atomic table;
    ino_t identity;
    _Atomic int holder;
    _Atomic uint32_t known_announcements;
} recordings[MAX_RECORDINGS];

/*
 * This counter is shared across forks, as with a pool's workers. It rises when one of those processes knows of a new
 * recording.
 */
static _Atomic uint32_t *fork_announcements;
static _Atomic uint32_t known_fork_announcements;
static _Atomic long next_search;
static atomic_flag searching = ATOMIC_FLAG_INIT;

static struct mark_table *live_table(const struct recording *recording)
{
    struct mark_table *table = atomic_load(&recording->table);
    return table && !atomic_load(&table->closed) ? table : NULL;
}

static int count_live_tables(void)
{
    int count = 0;
    for (int i = 0; i < MAX_RECORDINGS; i++)
        count += live_table(&recordings[i]) != NULL;
    return count;
}

static void join(int fd, void *context)
{
    const bool *is_late = context;
    struct stat status;
    struct recording *vacant = NULL;
    if (fstat(fd, &status) < 0)
        return;
    for (struct recording *recording = recordings; recording < recordings + MAX_RECORDINGS; recording++) {
        if (recording->identity == status.st_ino)
            return;
        if (!vacant && !live_table(recording))
            vacant = recording;
    }
    if (!vacant)
        return;
    atomic_store(&vacant->holder, NO_HOLDER);
    struct mark_table *table = mark_map_table(fd, atomic_load(&vacant->table));
    if (table) {
        if (*is_late)
            atomic_store(&table->joined_late, 1);
        vacant->identity = status.st_ino;
        atomic_store(&vacant->table, table);
    }
}

static long coarse_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec + 1;
}

/* The counters are noted only after the search, so that other threads wait for it. */
static void search(bool is_late)
{
    uint32_t of_forks = fork_announcements ? atomic_load(fork_announcements) : 0, of_tables[MAX_RECORDINGS];
    for (int i = 0; i < MAX_RECORDINGS; i++) {
        const struct mark_table *table = live_table(&recordings[i]);
        of_tables[i] = table ? atomic_load(&table->announcements) : 0;
    }
    mark_find_tables(getpid(), join, &is_late);
    atomic_store(&known_fork_announcements, of_forks);
    for (int i = 0; i < MAX_RECORDINGS; i++)
        atomic_store(&recordings[i].known_announcements, of_tables[i]);
}

static void search_under_lock(bool only_if_due)
{
    int saved = errno, cancelling, waits = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    /*
     * Other threads wait, or their first calls would be lost. They do not wait for ever, since this may be a signal
     * handler.
     */
    while (waits < MAX_WAITS && atomic_flag_test_and_set(&searching)) {
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        waits++;
    }
    if (waits < MAX_WAITS) {
        bool is_late = only_if_due && atomic_load(&next_search) != 0;
        if (!only_if_due || coarse_seconds() >= atomic_load(&next_search))
            search(is_late);
        atomic_store(&next_search, coarse_seconds() + SEARCH_AGAIN_SECONDS);
        atomic_flag_clear(&searching);
    }
    pthread_setcancelstate(cancelling, NULL);
    errno = saved;
}

static void search_if_needed(void)
{
    bool is_alone = true, has_announcement = fork_announcements &&
                                             atomic_load(fork_announcements) != atomic_load(&known_fork_announcements);
    for (int i = 0; i < MAX_RECORDINGS; i++) {
        const struct mark_table *table = live_table(&recordings[i]);
        is_alone &= !table;
        has_announcement |=
            table && atomic_load(&table->announcements) != atomic_load(&recordings[i].known_announcements);
    }
    if (has_announcement || (is_alone && coarse_seconds() >= atomic_load(&next_search)))
        search_under_lock(!has_announcement);
}

static int holder_in(struct recording *recording, struct mark_table *table)
{
    int holder = atomic_load(&recording->holder);
    if (holder != NO_HOLDER)
        return holder;
    int taken = mark_take_holder(table, getpid());
    if (atomic_compare_exchange_strong(&recording->holder, &holder, taken))
        return taken;
    atomic_store(&table->holders[taken], 0);
    return holder;
}

/* Threads share a bit only where there are dozens. A thread-local variable would not do: its first use allocates, if
 * the library was loaded late. */
static uint64_t bit_of_thread(void)
{
    static _Atomic uintptr_t threads[THREAD_BITS];
    uintptr_t self = (uintptr_t)pthread_self();
    uint64_t place = (uint64_t)self * 0x9e3779b97f4a7c15U >> 58U;
    for (int probes = 0; probes < MAX_THREAD_PROBES; probes++, place = (place + 1) % THREAD_BITS) {
        uintptr_t known = atomic_load(&threads[place]);
        if (known == self || (!known && atomic_compare_exchange_strong(&threads[place], &known, self)))
            break;
    }
    return 1ULL << place;
}

void jobmeter_begin(const char *name)
{
    search_if_needed();
    for (int i = 0; name && i < MAX_RECORDINGS; i++) {
        struct mark_table *table = live_table(&recordings[i]);
        if (table)
            mark_begin(table, (struct mark_caller){holder_in(&recordings[i], table), bit_of_thread()}, name);
    }
}

void jobmeter_end(const char *name)
{
    for (int i = 0; name && i < MAX_RECORDINGS; i++) {
        struct mark_table *table = live_table(&recordings[i]);
        int holder = atomic_load(&recordings[i].holder);
        if (table && (holder == NO_HOLDER || !mark_end(table, holder, name)))
            atomic_store(&table->ended_unbegun, 1);
    }
}

void jobmeter_count(const char *name, double amount)
{
    search_if_needed();
    for (int i = 0; name && i < MAX_RECORDINGS; i++) {
        struct mark_table *table = live_table(&recordings[i]);
        if (!table)
            continue;
        int holder = atomic_load(&recordings[i].holder);
        mark_count(table, (struct mark_caller){holder == NO_HOLDER ? COMMON_HOLDER : holder, bit_of_thread()}, name,
                   amount);
    }
}

void jobmeter_result(const char *name, double value)
{
    search_if_needed();
    for (int i = 0; name && i < MAX_RECORDINGS; i++) {
        struct mark_table *table = live_table(&recordings[i]);
        if (table)
            mark_result(table, name, value);
    }
}

int jobmeter_refresh(void)
{
    if (fork_announcements)
        atomic_fetch_add(fork_announcements, 1);
    search_under_lock(false);
    return count_live_tables();
}

static void start_afresh_in_child(void)
{
    for (int i = 0; i < MAX_RECORDINGS; i++)
        atomic_store(&recordings[i].holder, NO_HOLDER);
    atomic_flag_clear(&searching);
}

__attribute__((constructor)) static void on_load(void)
{
    void *page = mmap(NULL, sizeof(*fork_announcements), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fork_announcements = page == MAP_FAILED ? NULL : page;
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

/* The recorder would notice the exit only at its next sample. */
__attribute__((destructor)) static void on_exit_of_process(void)
{
    for (int i = 0; i < MAX_RECORDINGS; i++) {
        struct mark_table *table = live_table(&recordings[i]);
        int holder = atomic_exchange(&recordings[i].holder, NO_HOLDER);
        if (table && holder > COMMON_HOLDER && atomic_load(&table->holders[holder]) == getpid())
            mark_release_holder(table, holder, 0);
    }
}
