#include "marks/calls.h"

#include "marks/candidates.h"
#include "marks/lookup.h"

#include <string.h>
#include <time.h>

#define ONE_HOLDER (1ULL << MARK_TICK_BITS)

uint64_t mark_ticks_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec) / MARK_TICK_NANOSECONDS;
}

static void add_double(_Atomic uint64_t *total, double amount)
{
    uint64_t bits = atomic_load(total), next;
    do {
        double sum;
        memcpy(&sum, &bits, sizeof(sum));
        sum += amount;
        memcpy(&next, &sum, sizeof(next));
    } while (!atomic_compare_exchange_weak(total, &bits, next));
}

static void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t known = atomic_load(highest);
    while (known < value && !atomic_compare_exchange_weak(highest, &known, value))
        ;
}

static void add_span(struct mark *mark, uint64_t ticks)
{
    atomic_fetch_add(&mark->spans, 1);
    add_double(&mark->squared_spans, (double)ticks * (double)ticks);
    raise_to(&mark->longest_span, ticks);
    raise_to(&mark->inverted_shortest_span, ~ticks);
}

/* Returns false if the clock was already running. */
static bool open_clock(struct mark *mark)
{
    uint64_t clock = atomic_load(&mark->clock), next, now;
    do {
        now = clock < ONE_HOLDER ? mark_ticks_now() : 0;
        next = now ? ONE_HOLDER | ((clock - now) & MARK_TICK_MASK) : clock + ONE_HOLDER;
    } while (!atomic_compare_exchange_weak(&mark->clock, &clock, next));
    if (now)
        atomic_store_explicit(&mark->opened, now, memory_order_relaxed);
    return now != 0;
}

/* With `ticks` 0, the clock closes now. Returns false if it goes on running. */
static bool close_clock(struct mark *mark, uint64_t ticks)
{
    uint64_t clock = atomic_load(&mark->clock), next, now, opened;
    do {
        if (clock < ONE_HOLDER)
            return true;
        opened = atomic_load_explicit(&mark->opened, memory_order_relaxed);
        now = clock >= 2 * ONE_HOLDER ? 0 : ticks ? ticks : mark_ticks_now();
        next = now ? (clock + now) & MARK_TICK_MASK : clock - ONE_HOLDER;
    } while (!atomic_compare_exchange_weak(&mark->clock, &clock, next));
    if (now)
        add_span(mark, now > opened ? now - opened : 0);
    return now != 0;
}

void mark_begin(struct mark_table *table, struct mark_caller caller, const char *name)
{
    int index = mark_acquire(table, name, MARK_REGION, true);
    if (index < 0)
        return;
    struct mark *mark = mark_at(table, index);
    atomic_fetch_add(&mark->calls, 1);
    if (caller.thread & ~atomic_load(&mark->threads))
        atomic_fetch_or(&mark->threads, caller.thread);
    if (atomic_fetch_add(mark_depth_at(table, caller.holder, index), 1) != 0 || !open_clock(mark))
        atomic_fetch_sub(&mark->overlap, mark_ticks_now());
    mark_release(table, index);
}

bool mark_end(struct mark_table *table, int holder, const char *name)
{
    int index = mark_acquire(table, name, MARK_REGION, false);
    if (index < 0)
        return false;
    struct mark *mark = mark_at(table, index);
    _Atomic uint32_t *open_calls = mark_depth_at(table, holder, index);
    uint32_t depth = atomic_load(open_calls);
    while (depth > 0 && !atomic_compare_exchange_weak(open_calls, &depth, depth - 1))
        ;
    if (depth > 1 || (depth == 1 && !close_clock(mark, 0)))
        atomic_fetch_add(&mark->overlap, mark_ticks_now());
    mark_release(table, index);
    return depth > 0;
}

void mark_count(struct mark_table *table, struct mark_caller caller, const char *name, double amount)
{
    int index = amount > 0 && amount < 1e300 ? mark_acquire(table, name, MARK_COUNT, true) : -1;
    if (index < 0)
        return;
    struct mark *mark = mark_at(table, index);
    if (table->has_results)
        candidates_check(table, mark, caller);
    add_double(table->has_results ? &mark->checked_amount : &mark->amount, amount);
    mark_release(table, index);
}

void mark_result(struct mark_table *table, const char *name, double value)
{
    if (table->has_results && !mark_put_result(table, name, value))
        atomic_store(&table->results_overflowed, 1);
}

void mark_release_holder(struct mark_table *table, int holder, uint64_t ticks)
{
    for (int index = 0, limit = mark_index_limit(table); index < limit; index++) {
        _Atomic uint32_t *open_calls = mark_depth_at(table, holder, index);
        uint32_t depth = atomic_load(open_calls) ? atomic_exchange(open_calls, 0) : 0;
        if (depth) {
            struct mark *mark = mark_at(table, index);
            atomic_fetch_add(&mark->never_closed, depth);
            uint64_t opened = atomic_load(&mark->opened);
            uint64_t end = !ticks ? mark_ticks_now() : ticks < opened ? opened : ticks;
            bool stopped = close_clock(mark, end);
            atomic_fetch_add(&mark->overlap, (depth - stopped) * end);
        }
    }
    atomic_store(&table->holders[holder], 0);
}
