#include "marks/candidates.h"

#define INDEX_SHIFT 8U
#define GENERATION_SHIFT 32U

enum opener {
    OPEN_IN_NONE,
    OPEN_IN_OTHERS,
    OPEN_IN_CALLER,
};

int candidate_index(const struct mark_table *table, uint64_t candidate)
{
    int index = (int)((uint32_t)candidate >> INDEX_SHIFT);
    bool is_left = (candidate & (CANDIDATE_NOTED | CANDIDATE_RULED_OUT)) == CANDIDATE_NOTED;
    return is_left && (index < FIXED_MARKS || index < mark_index_limit(table)) &&
                   mark_generation(table, index) == candidate >> GENERATION_SHIFT
               ? index
               : -1;
}

/* A script's region is also that of the programs that it runs. A depth rises just before the clock starts. */
static enum opener opener_of(struct mark_table *table, int index, struct mark_caller caller)
{
    const struct mark *region = mark_at(table, index);
    bool is_in_process = atomic_load(mark_depth_at(table, caller.holder, index));
    if ((is_in_process && (atomic_load(&region->threads) & caller.thread)) ||
        atomic_load(mark_depth_at(table, COMMON_HOLDER, index)))
        return OPEN_IN_CALLER;
    return is_in_process || atomic_load(&region->clock) > MARK_TICK_MASK ? OPEN_IN_OTHERS : OPEN_IN_NONE;
}

/* Where more regions are open than fit, the caller's own come first, and then the outer ones. Threads may race here,
 * which is harmless, since each of them goes on to check whichever candidates were noted. */
static void note_open_regions(struct mark_table *table, struct mark *count, struct mark_caller caller)
{
    struct {
        uint64_t order, candidate;
    } first[MARK_CANDIDATES + 1] = {{0}};
    int found = 0;
    for (int index = 0, limit = mark_index_limit(table); index < limit; index++) {
        const struct mark *mark = mark_at(table, index);
        enum opener opener =
            mark_kind_of(atomic_load(&mark->key)) == MARK_REGION ? opener_of(table, index, caller) : OPEN_IN_NONE;
        if (opener == OPEN_IN_NONE)
            continue;
        uint64_t order = (uint64_t)(opener == OPEN_IN_OTHERS) << 63U | atomic_load(&mark->opened);
        int place = found;
        for (; place > 0 && first[place - 1].order > order; place--)
            first[place] = first[place - 1];
        first[place].order = order;
        first[place].candidate = (uint64_t)mark_generation(table, index) << GENERATION_SHIFT |
                                 (uint64_t)index << INDEX_SHIFT | CANDIDATE_NOTED;
        found += found < MARK_CANDIDATES;
    }
    for (int i = 0; i < MARK_CANDIDATES; i++) {
        uint64_t unset = 0;
        atomic_compare_exchange_strong(&count->candidates[i], &unset,
                                       i < found ? first[i].candidate : CANDIDATE_RULED_OUT);
    }
}

void candidates_check(struct mark_table *table, struct mark *count, struct mark_caller caller)
{
    bool has_one_of_others = false;
    if (!atomic_load(&count->candidates[MARK_CANDIDATES - 1]))
        note_open_regions(table, count, caller);
    for (int i = 0; i < MARK_CANDIDATES; i++) {
        uint64_t candidate = atomic_load(&count->candidates[i]);
        if (candidate & CANDIDATE_RULED_OUT)
            continue;
        int index = candidate_index(table, candidate);
        enum opener opener = index < 0 ? OPEN_IN_NONE : opener_of(table, index, caller);
        uint64_t flag = opener == OPEN_IN_NONE     ? CANDIDATE_RULED_OUT
                        : opener == OPEN_IN_OTHERS ? CANDIDATE_OF_OTHERS
                                                   : 0;
        if (flag & ~candidate)
            atomic_fetch_or(&count->candidates[i], flag);
        has_one_of_others |= ((candidate | flag) & CANDIDATE_OF_OTHERS) != 0;
    }
    if (has_one_of_others)
        atomic_fetch_add(&count->calls, 1);
}
