#include "analysis/hang/words.h"

#include "analysis/hang/waiters.h"
#include "analysis/profile/patterns.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

#include <ctype.h>

#define MOST_RANK_RANGES 6
#define LONGEST_TARGET_BYTES 100

static void append_ranks(struct buffer *out, const struct integers *ranks)
{
    buffer_printf(out, "Rank%s ", PLURAL(ranks->count));
    listing_append_numbers(out, ranks, MOST_RANK_RANGES);
}

/* Returns whether the subject is one. A program's name keeps its case. */
static bool append_subject(struct buffer *out, const struct hang_waiter *waiter)
{
    const char *name = text_or(waiter->name, "?");
    bool is_by_rank = waiter->ranks.count == (size_t)waiter->threads;
    if (is_by_rank && (waiter->threads > 1 || waiter->rank_call || !text_starts_with(name, TARGET_THREAD))) {
        append_ranks(out, &waiter->ranks);
        if (waiter->threads == 1)
            buffer_printf(out, " on %s", text_or(waiter->host, "?"));
        return waiter->threads == 1;
    }
    if (waiter->threads > 1)
        buffer_printf(out, "%d threads of %s", waiter->threads, text_or(waiter->program, "?"));
    else if (matches_any(name, TARGET_THREAD "*|the main thread *"))
        buffer_printf(out, "%c%s", toupper(*name), name + 1);
    else
        buffer_add(out, name);
    if (waiter->ranks.count) {
        buffer_printf(out, " in rank%s ", PLURAL(waiter->ranks.count));
        listing_append_numbers(out, &waiter->ranks, MOST_RANK_RANGES);
    }
    return waiter->threads == 1;
}

static bool waits_for_threads(const struct hang_waiter *waiter)
{
    bool is_join = waiter->callee.exists && matches_any(text_or(waiter->callee.function, ""), "*join") &&
                   (waiter->wait == WAIT_LOCK || waiter->wait == WAIT_SLEEP);
    return is_join || (waiter->wait == WAIT_SLEEP && waiter->weight != WAITER_AT_END);
}

/* Returns the words that lead from the thing that is waited for to its holder, or NULL. */
static const char *link_to_holder(const struct hang_waiter *waiter)
{
    static const char *const links[] = {[WAIT_LOCK] = ", held by ",
                                        [WAIT_PIPE] = " to ",
                                        [WAIT_NETWORK] = ", at ",
                                        [WAIT_CHILD] = ", ",
                                        [WAIT_OTHER] = NULL};
    return waiter->holder ? links[waiter->wait] : NULL;
}

static void append_thing(struct buffer *out, const struct hang_waiter *waiter)
{
    buffer_add(out, text_or(wait_kind_choices()->items[waiter->wait].label, "others"));
    /* Without a file or an address, the target only repeats the holder. */
    if (waiter->target && (!link_to_holder(waiter) || *waiter->target == '/' || waiter->wait == WAIT_NETWORK))
        buffer_printf(out, " (%.*s)", TEXT_AT_MOST(LONGEST_TARGET_BYTES, waiter->target));
}

static void append_awaited(struct buffer *out, const struct hang_waiter *waiter)
{
    buffer_add(out, " for ");
    if (waits_for_threads(waiter)) {
        buffer_add(out, text_or(waiter->holder, "its workers"));
        return;
    }
    append_thing(out, waiter);
    if (link_to_holder(waiter))
        buffer_printf(out, "%s%s", link_to_holder(waiter), waiter->holder);
}

void hang_describe_waiter(struct finding_waiter *entry, const struct hang_waiter *waiter)
{
    struct buffer who = {0}, call = {0}, awaited = {0};
    append_subject(&who, waiter);
    if (waiter->rank_call)
        buffer_add(&call, waiter->rank_call);
    else if (waiter->callee.function)
        profile_append_call(&call, waiter->callee.library, waiter->callee.function);
    if (waiter->rank_call)
        buffer_add(&awaited, "other ranks");
    else if (waits_for_threads(waiter))
        buffer_add(&awaited, waiter->holder ? "a thread or process to finish" : "its workers");
    else if (!waiter->has_ended)
        append_thing(&awaited, waiter);

    finding_waiter_init(entry)->who = buffer_take(&who);
    entry->call = call.size ? buffer_take(&call) : NULL;
    entry->awaited = awaited.size ? buffer_take(&awaited) : NULL;
    entry->threads = waiter->threads;
    ARRAY_EACH (rank, waiter->ranks)
        *ARRAY_PUSH(entry->ranks) = *rank;
    text_set(&entry->function, waiter->code.function);
    text_set(&entry->file, waiter->code.file);
    entry->line = waiter->code.line;
    text_set(&entry->holder, waiter->holder);
    entry->in_cycle = waiter->weight == WAITER_IN_CYCLE;
}

void hang_append_waiter(struct buffer *out, const struct hang_waiter *waiter)
{
    bool is_one = append_subject(out, waiter);
    if (waiter->has_ended)
        buffer_printf(out, " ha%s ended", is_one ? "s" : "ve");
    else
        buffer_printf(out, " wait%s", is_one ? "s" : "");
    if (waiter->rank_call)
        buffer_printf(out, " in %s", waiter->rank_call);
    else if (!waiter->has_ended)
        append_awaited(out, waiter);
    if (waiter->code.exists) {
        buffer_add(out, waiter->has_ended ? ", last seen in " : ", in ");
        hang_frame_append(out, &waiter->code);
    }
    if (waiter->callee.function && !waiter->rank_call) {
        buffer_add(out, waiter->code.exists ? " through " : ", in ");
        profile_append_call(out, waiter->callee.library, waiter->callee.function);
    }
    buffer_add(out, ".");
}

static int threads_in_call(const struct hang_record *hang, const char *call)
{
    int threads = 0;
    ARRAY_EACH (waiter, hang->waiters)
        threads += text_equal(waiter->rank_call, call) ? waiter->threads : 0;
    return threads;
}

const struct hang_waiter *hang_most_ranks(const struct hang_record *hang)
{
    const struct hang_waiter *most = NULL;
    bool is_tie = false;
    ARRAY_EACH (waiter, hang->waiters) {
        if (!waiter->rank_call || (most && text_equal(most->rank_call, waiter->rank_call)))
            continue;
        int more = threads_in_call(hang, waiter->rank_call) - (most ? threads_in_call(hang, most->rank_call) : 0);
        is_tie = more == 0 || (is_tie && more < 0);
        most = more > 0 ? waiter : most;
    }
    return is_tie ? NULL : most;
}

static bool is_in_call(const struct hang_record *hang, const char *call, int rank)
{
    ARRAY_EACH (waiter, hang->waiters)
        ARRAY_EACH (each, waiter->ranks)
            if (*each == rank && text_equal(waiter->rank_call, call))
                return true;
    return false;
}

struct integers hang_absent_ranks(const struct hang_record *hang)
{
    const struct hang_waiter *most = hang_most_ranks(hang);
    struct integers absent = {0};
    ARRAY_EACH (waiter, hang->waiters)
        ARRAY_EACH (rank, waiter->ranks)
            if (most && !is_in_call(hang, most->rank_call, *rank))
                waiters_add_rank(&absent, *rank);
    return absent;
}

bool hang_append_absent_ranks(struct buffer *out, const struct hang_record *hang)
{
    struct integers absent = hang_absent_ranks(hang);
    if (absent.count) {
        const char *call = hang_most_ranks(hang)->rank_call;
        int others = threads_in_call(hang, call);
        append_ranks(out, &absent);
        buffer_printf(out, " %s not in %s, where %d other%s.", absent.count == 1 ? "is" : "are", call, others,
                      others == 1 ? " waits" : "s wait");
    }
    free(absent.items);
    return absent.count > 0;
}

/* The first row that fits one of the waiters counts. */
static const struct advice_row {
    const char *calls, *files;
    bool needs_deadlock, needs_ended_worker;
    const char *text;
} advice_rows[] = {
    {"*wait|call|check_call", "*/subprocess.py", .needs_deadlock = true,
     .text = "Read the child's pipes while it runs: call communicate() in place of wait()."},
    {"*join", "*/multiprocessing/*.py", .needs_deadlock = true,
     .text = "Take the results from the queue or pipe before join()."},
    {"*", "*/multiprocessing/pool.py", .needs_ended_worker = true,
     .text = "A Pool waits for ever for a worker that died. concurrent.futures.ProcessPoolExecutor raises an error."},
    {"*get|*recv", "*/multiprocessing/*.py", .needs_ended_worker = true,
     .text = "Wait with a timeout, and check the worker's exitcode when that passes."},
};

static bool row_fits(const struct advice_row *row, const struct hang_record *hang)
{
    bool has_call = false, has_ended_worker = false;
    ARRAY_EACH (waiter, hang->waiters) {
        has_ended_worker |= waiter->has_ended;
        has_call |= waiter->callee.function && waiter->callee.file &&
                    matches_any(waiter->callee.function, row->calls) && matches_any(waiter->callee.file, row->files);
    }
    return has_call && (hang->is_deadlock || !row->needs_deadlock) && (has_ended_worker || !row->needs_ended_worker);
}

static int threads_in_cycle_of_locks(const struct hang_record *hang)
{
    int threads = 0;
    ARRAY_EACH (waiter, hang->waiters) {
        if (waiter->weight == WAITER_IN_CYCLE && waiter->wait != WAIT_LOCK)
            return 0;
        threads += waiter->weight == WAITER_IN_CYCLE && !waiter->callee.exists;
    }
    return threads;
}

const char *hang_advice(const struct hang_record *hang)
{
    for (const struct advice_row *row = advice_rows; row < advice_rows + COUNT_OF(advice_rows); row++)
        if (row_fits(row, hang))
            return row->text;
    const struct hang_waiter *first = hang->waiters.items, *most = hang_most_ranks(hang);
    if (hang->is_deadlock && threads_in_cycle_of_locks(hang) > 1)
        return "Take the locks in the same order everywhere.";
    if (most && first->rank_call && !text_equal(first->rank_call, most->rank_call) &&
        rank_call_sides(most->rank_call) == CALL_IS_COLLECTIVE)
        return "Make every rank reach the same collective calls, in the same order.";
    if (hang->waiters.count && first->wait == WAIT_NETWORK && !first->holder && !first->rank_call)
        return "Give the request a timeout.";
    return NULL;
}
