#include "analysis/hang/waiters.h"

#include "base/sort.h"
#include "base/text.h"

#define MAX_WAITERS 32
#define MAX_LISTED_RANKS 512
#define LONGEST_FILE_BYTES 60

static void set_frame(struct hang_frame *to, const struct profile_dictionary *dictionary, profile_id frame, bool is_own)
{
    struct frame_names names = frame_names(dictionary, frame);
    uint32_t line = profile_frame(dictionary, frame)->line;
    if (!*names.function)
        return;
    to->exists = true;
    to->function = frame_function_name(dictionary, frame);
    text_set(&to->file, *names.file ? names.file : NULL);
    to->line = line && is_own ? (int)line : NO_INTEGER;
    to->library = is_own ? NULL : library_of(names);
}

void hang_frame_append(struct buffer *out, const struct hang_frame *frame)
{
    profile_append_function(out, text_or(frame->function, "?"));
    if (frame->file && frame->line != NO_INTEGER)
        buffer_printf(out, " (%.*s:%d)", TEXT_AT_MOST(LONGEST_FILE_BYTES, text_basename(frame->file)), frame->line);
}

static char *name_of(const struct thread_roles *roles, const struct profile_thread *thread, bool is_process)
{
    const char *program = profile_text(roles->dictionary, thread->program);
    if (thread->tid != thread->pid)
        return xformat("thread %u of %s", thread->tid, program);
    return xformat("%s%s (pid %u)", is_process ? "" : "the main thread of ", program, thread->pid);
}

static char *holder_of(const struct thread_roles *roles, const struct judged_thread *thread)
{
    const struct profile_thread *holder = thread->holder ? thread->holder->thread : NULL;
    if (!holder)
        return NULL;
    if (holder == thread->thread)
        return xstrdup("itself");
    if (holder->rank != thread->thread->rank)
        return xformat("rank %u", holder->rank);
    return name_of(roles, holder, holder->pid != thread->thread->pid);
}

char *waiters_describe_timer(const struct thread_roles *roles, const struct judged_thread *thread)
{
    struct buffer words = {0};
    struct hang_frame frame;
    char *name = name_of(roles, thread->thread, false);
    set_frame(hang_frame_init(&frame), roles->dictionary, thread->place.frame, thread->is_own);
    buffer_printf(&words, "%s still waits on a timer or for input", name);
    if (frame.exists) {
        buffer_add(&words, " in ");
        hang_frame_append(&words, &frame);
    }
    hang_frame_free(&frame);
    free(name);
    return buffer_take(&words);
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || text_equal(a, b);
}

static bool is_same_frame(const struct hang_frame *a, const struct hang_frame *b)
{
    return is_same_text(a->function, b->function) && is_same_text(a->file, b->file) && a->line == b->line;
}

static bool is_same_wait(const struct hang_waiter *a, const struct hang_waiter *b)
{
    if (a->weight != b->weight || !is_same_text(a->program, b->program) || !is_same_frame(&a->code, &b->code))
        return false;
    if (a->rank_call || b->rank_call)
        return is_same_text(a->rank_call, b->rank_call);
    return a->wait == b->wait && is_same_text(a->target, b->target) && is_same_text(a->holder, b->holder);
}

void waiters_add_rank(struct integers *ranks, int rank)
{
    size_t at = ranks->count;
    while (at && ranks->items[at - 1] > rank)
        at--;
    if ((at && ranks->items[at - 1] == rank) || ranks->count == MAX_LISTED_RANKS)
        return;
    ARRAY_PUSH(*ranks);
    for (size_t i = ranks->count - 1; i > at; i--)
        ranks->items[i] = ranks->items[i - 1];
    ranks->items[at] = rank;
}

static int likeliest_cause_first(const void *a, const void *b)
{
    const struct hang_waiter *left = a, *right = b;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    if (left->code.exists != right->code.exists)
        return left->code.exists ? -1 : 1;
    return compare_numbers(left->threads, right->threads);
}

void waiters_sort(struct hang_record *hang)
{
    ARRAY_SORT_STABLY(hang->waiters, likeliest_cause_first);
}

void waiters_add(struct hang_record *hang, const struct hang_waiter *waiter)
{
    ARRAY_EACH (known, hang->waiters) {
        if (!is_same_wait(known, waiter))
            continue;
        known->threads += waiter->threads;
        ARRAY_EACH (rank, waiter->ranks)
            waiters_add_rank(&known->ranks, *rank);
        if (!text_equal(known->host, waiter->host))
            text_set(&known->host, NULL);
        return;
    }
    hang->waiters.exists = true;
    hang_waiter_copy(ARRAY_PUSH(hang->waiters), waiter);
    if (hang->waiters.count <= MAX_WAITERS)
        return;
    waiters_sort(hang);
    hang_waiter_free(&hang->waiters.items[--hang->waiters.count]);
}

static bool has_several_threads(const struct thread_roles *roles, const struct judged_thread *thread)
{
    ARRAY_EACH (other, roles->threads)
        if (other != thread && other->thread->pid == thread->thread->pid && other->is_own &&
            other->role != HANG_ROLE_IGNORED)
            return true;
    return false;
}

void waiters_add_thread(struct hang_record *hang, const struct thread_roles *roles, const struct judged_thread *thread,
                        enum waiter_weight weight)
{
    const struct stall_source *source = roles->observation->source;
    struct hang_waiter waiter;
    hang_waiter_init(&waiter)->exists = true;
    waiter.threads = 1;
    waiter.weight = (int)weight;
    waiter.has_ended = weight == WAITER_ENDED;
    waiter.name = name_of(roles, thread->thread, waiter.has_ended || !has_several_threads(roles, thread));
    text_set(&waiter.host, source->host);
    text_set(&waiter.program, profile_text(roles->dictionary, thread->thread->program));
    int rank = roles->observation->is_launched        ? (int)thread->thread->rank
               : source->rank_of && !waiter.has_ended ? source->rank_of((pid_t)thread->thread->pid)
                                                      : -1;
    if (rank >= 0)
        *ARRAY_PUSH(waiter.ranks) = rank;
    if (thread->is_own)
        set_frame(&waiter.code, roles->dictionary, thread->place.frame, true);
    if (!waiter.has_ended) {
        /* The C library's name for a wait says nothing that its kind does not. */
        bool has_telling_call = (thread->is_own ? thread->place.callee_origin : thread->place.origin) >= ORIGIN_LIBRARY;
        if (has_telling_call)
            set_frame(&waiter.callee, roles->dictionary, thread->is_own ? thread->place.callee : thread->place.frame,
                      false);
        text_set(&waiter.rank_call, thread->observed->sign.call);
        waiter.wait = thread->spins ? WAIT_SPIN : thread->wait.kind;
        text_set(&waiter.target, waiter.rank_call       ? waiter.rank_call
                                 : *thread->wait.target ? thread->wait.target
                                                        : NULL);
        waiter.holder = holder_of(roles, thread);
    }
    waiters_add(hang, &waiter);
    hang_waiter_free(&waiter);
}
