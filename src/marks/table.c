#include "marks/table.h"

#include <sched.h>
#include <string.h>
#include <time.h>

#define BEING_NAMED 1
#define KIND_MASK 3ULL
#define ONE_HOLDER (1ULL << MARK_TICK_BITS)
/* A process can be killed while it names a mark. */
#define MOST_YIELDS 10000

uint64_t mark_ticks_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec) / MARK_TICK_NANOSECONDS;
}

int mark_kind_of(const struct mark *mark)
{
    uint64_t key = atomic_load(&mark->key);
    return key > KIND_MASK ? (int)(key & KIND_MASK) : 0;
}

static uint64_t key_of(const char *name, size_t length, enum mark_kind kind)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof(hash)) {
        uint64_t word = 0;
        memcpy(&word, name + at, length - at < sizeof(word) ? length - at : sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32U;
    }
    return ((hash | 1ULL << 63U) & ~KIND_MASK) | kind;
}

static uint64_t settled_key(struct mark *mark, uint64_t key)
{
    for (int yields = 0; key == BEING_NAMED && yields < MOST_YIELDS; yields++) {
        sched_yield();
        key = atomic_load(&mark->key);
    }
    /* Given up for good, so that no later call waits again. */
    if (key == BEING_NAMED)
        atomic_compare_exchange_strong(&mark->key, &key, KIND_MASK);
    return key;
}

static int find(struct mark_table *table, const char *name, enum mark_kind kind, bool may_add)
{
    size_t length = strnlen(name, MARK_NAME_SIZE - 1);
    uint64_t wanted = key_of(name, length, kind);
    for (uint64_t step = 0; step < MOST_MARKS; step++) {
        int index = (int)(((wanted >> 8U) + step) % MOST_MARKS);
        struct mark *mark = &table->marks[index];
        uint64_t key = atomic_load(&mark->key);
        if (key == 0 && !may_add)
            return -1;
        if (key == 0 && atomic_compare_exchange_strong(&mark->key, &key, BEING_NAMED)) {
            memcpy(mark->name, name, length);
            atomic_store(&mark->key, wanted);
            return index;
        }
        if (settled_key(mark, key) == wanted && memcmp(mark->name, name, length) == 0)
            return index;
    }
    if (may_add)
        atomic_store(&table->overflowed, 1);
    return -1;
}

int mark_take_holder(struct mark_table *table, pid_t pid)
{
    for (uint32_t holder = COMMON_HOLDER + 1; holder < MOST_HOLDERS; holder++) {
        pid_t none = 0;
        if (atomic_load(&table->holders[holder]) ||
            !atomic_compare_exchange_strong(&table->holders[holder], &none, pid))
            continue;
        uint32_t used = atomic_load(&table->holders_used);
        while (used <= holder && !atomic_compare_exchange_weak(&table->holders_used, &used, holder + 1))
            ;
        return (int)holder;
    }
    return COMMON_HOLDER;
}

static void open_clock(struct mark *mark)
{
    uint64_t clock = atomic_load(&mark->clock), next, now;
    do {
        now = clock < ONE_HOLDER ? mark_ticks_now() : 0;
        next = now ? ONE_HOLDER | ((clock - now) & MARK_TICK_MASK) : clock + ONE_HOLDER;
    } while (!atomic_compare_exchange_weak(&mark->clock, &clock, next));
    if (now)
        atomic_store_explicit(&mark->opened, now, memory_order_relaxed);
}

/* With `ticks` 0, it closes now. */
static void close_clock(struct mark *mark, uint64_t ticks)
{
    uint64_t clock = atomic_load(&mark->clock), next;
    do {
        if (clock < ONE_HOLDER)
            return;
        next =
            clock < 2 * ONE_HOLDER ? (clock + (ticks ? ticks : mark_ticks_now())) & MARK_TICK_MASK : clock - ONE_HOLDER;
    } while (!atomic_compare_exchange_weak(&mark->clock, &clock, next));
}

void mark_begin(struct mark_table *table, int holder, const char *name)
{
    int index = find(table, name, MARK_REGION, true);
    if (index < 0)
        return;
    atomic_fetch_add(&table->marks[index].calls, 1);
    if (atomic_fetch_add(&table->depths[holder][index], 1) == 0)
        open_clock(&table->marks[index]);
}

bool mark_end(struct mark_table *table, int holder, const char *name)
{
    int index = find(table, name, MARK_REGION, false);
    uint32_t depth = index < 0 ? 0 : atomic_load(&table->depths[holder][index]);
    while (depth > 0 && !atomic_compare_exchange_weak(&table->depths[holder][index], &depth, depth - 1))
        ;
    if (depth == 1)
        close_clock(&table->marks[index], 0);
    return depth > 0;
}

void mark_count(struct mark_table *table, const char *name, double amount)
{
    int index = amount > 0 && amount < 1e300 ? find(table, name, MARK_COUNT, true) : -1;
    if (index < 0)
        return;
    uint64_t bits = atomic_load(&table->marks[index].amount), next;
    do {
        double sum;
        memcpy(&sum, &bits, sizeof(sum));
        sum += amount;
        memcpy(&next, &sum, sizeof(next));
    } while (!atomic_compare_exchange_weak(&table->marks[index].amount, &bits, next));
}

void mark_release_holder(struct mark_table *table, int holder, uint64_t ticks)
{
    for (int index = 0; index < MOST_MARKS; index++) {
        uint32_t depth =
            atomic_load(&table->depths[holder][index]) ? atomic_exchange(&table->depths[holder][index], 0) : 0;
        if (depth) {
            atomic_fetch_add(&table->marks[index].never_closed, depth);
            uint64_t opened = atomic_load(&table->marks[index].opened);
            close_clock(&table->marks[index], ticks && ticks < opened ? opened : ticks);
        }
    }
    atomic_store(&table->holders[holder], 0);
}
