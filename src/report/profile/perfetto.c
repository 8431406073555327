/*
 * Writes a Perfetto trace. A slice holds counts and no order, so each thread gets, for each span: a bar that says how
 * its time divides, one weighted instant for each stack in the span's middle, and bars for the user's functions that
 * were in all of those stacks.
 */
#include "analysis/profile/origin.h"
#include "base/buffer.h"
#include "report/profile/profiles.h"
#include "report/profile/trace_activities.h"
#include "report/profile/trace_span.h"
#include "store/profile_decoder.h"

#include <math.h>
#include <string.h>

#define MAX_INTERNED_ITEMS 100000
#define LONGEST_JOINED_GAP_SECONDS 0.01
/* A thread is in one of the waits, or runs (WAIT_NONE), or waits for a CPU. */
#define STATE_QUEUED (WAIT_OTHER + 1)
#define STATE_COUNT (STATE_QUEUED + 1)

struct traced_thread {
    struct bar_track states, own_code;
    double alive_at; /* It was alive at the end of the slice that ended then. */
    /* The rest is of the current span. It surely lived from `from` to `to`. */
    bool is_in_span, has_whole_stack;
    double from, to;
    double state_seconds[STATE_COUNT];
    struct trace_names shared_functions;
};

struct span_stack {
    uint32_t thread;
    struct trace_sample sum;
};

struct trace {
    struct trace_writer writer;
    struct trace_ids ids;
    double span_seconds, started_unix;

    const struct node *node;
    struct item_set thread_keys;
    ARRAY(struct traced_thread) threads;
    struct traced_activities activities;
    uint32_t prunings;

    double span_start, span_end;
    ARRAY(uint32_t) span_threads;
    struct item_set span_stack_keys;
    ARRAY(struct span_stack) span_stacks;
};

static uint32_t find_thread(struct trace *trace, const struct profile_dictionary *dictionary, profile_id id)
{
    const struct profile_thread *thread = profile_thread(dictionary, id);
    struct buffer key = {0};
    uint32_t number;
    buffer_append(&key, (uint32_t[]){thread->rank, thread->pid, thread->tid}, 3 * sizeof(uint32_t));
    buffer_add(&key, profile_text(dictionary, thread->program));
    buffer_append(&key, "", 1);
    buffer_add(&key, profile_text(dictionary, thread->name));
    if (item_set_add_new(&trace->thread_keys, key.data, key.size, &number))
        *ARRAY_PUSH(trace->threads) = (struct traced_thread){
            {trace_ids_add_thread(&trace->ids, &trace->writer, trace->node, dictionary, id)}, .alive_at = NAN};
    buffer_free(&key);
    return number - 1;
}

static void add_time(struct trace *trace, uint32_t thread, int state, struct trace_sample more)
{
    uint32_t key[] = {thread, more.callstack}, number;
    if (item_set_add_new(&trace->span_stack_keys, key, sizeof(key), &number))
        *ARRAY_PUSH(trace->span_stacks) = (struct span_stack){thread, {more.name, more.callstack}};
    trace->span_stacks.items[number - 1].sum.samples += more.samples;
    trace->span_stacks.items[number - 1].sum.seconds += more.seconds;
    trace->threads.items[thread].state_seconds[state] += more.seconds;
}

static void keep_shared_functions(struct traced_thread *thread, const struct trace_names *functions)
{
    struct trace_names *shared = &thread->shared_functions;
    for (size_t i = 0; !thread->has_whole_stack && i < functions->count; i++)
        *ARRAY_PUSH(*shared) = functions->items[i];
    thread->has_whole_stack = true;
    size_t kept = 0;
    while (kept < shared->count && kept < functions->count && shared->items[kept] == functions->items[kept])
        kept++;
    shared->count = kept;
}

static void add_count(struct trace *trace, const struct profile_dictionary *dictionary, uint32_t thread,
                      const struct slice_count *count, double queued_share)
{
    double queued = profile_activity(dictionary, count->activity)->wait ? 0 : count->seconds * queued_share;
    const struct traced_activity *activity =
        traced_activities_find(&trace->activities, &trace->writer, dictionary, count->activity, queued > 0);
    const struct trace_sample *stacks = activity->stacks;
    add_time(trace, thread, activity->wait,
             (struct trace_sample){stacks[0].name, stacks[0].callstack, count->samples, count->seconds - queued});
    if (queued > 0)
        add_time(trace, thread, STATE_QUEUED, (struct trace_sample){stacks[1].name, stacks[1].callstack, 0, queued});
    if (activity->has_whole_stack)
        keep_shared_functions(&trace->threads.items[thread], &activity->own_functions);
}

/* Gives "running", or for example "running 70%, pipe 30%". */
static uint32_t name_states(struct trace_writer *writer, double seconds[STATE_COUNT])
{
    struct buffer name = {0};
    double total = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        total += seconds[state];
    for (;;) {
        int most = 0;
        for (int state = 0; state < STATE_COUNT; state++)
            most = seconds[state] > seconds[most] ? state : most;
        double percent = round(100 * seconds[most] / total);
        if (!(percent > 0))
            break;
        const char *word = most == STATE_QUEUED ? "waiting for a CPU" : most ? wait_kind_name(most) : "running";
        buffer_printf(&name, "%s%s", name.size ? ", " : "", word);
        if (percent == 100)
            break;
        buffer_printf(&name, " %.0f%%", percent);
        seconds[most] = 0;
    }
    uint32_t number = trace_name(writer, buffer_text(&name));
    buffer_free(&name);
    return number;
}

static void draw_thread(struct trace_writer *writer, struct traced_thread *thread)
{
    if (thread->from < thread->to) {
        uint32_t states = name_states(writer, thread->state_seconds);
        bar_track_draw(writer, &thread->states, &(struct trace_names){&states, 1}, thread->from, thread->to);
        if (thread->shared_functions.count && !thread->own_code.track)
            thread->own_code.track = trace_add_track(writer, thread->states.track, "your code in every stack");
        bar_track_draw(writer, &thread->own_code, &thread->shared_functions, thread->from, thread->to);
    }
    memset(thread->state_seconds, 0, sizeof(thread->state_seconds));
    free(thread->shared_functions.items);
    thread->shared_functions = (struct trace_names){0};
    thread->is_in_span = thread->has_whole_stack = false;
}

static void end_span(struct trace *trace)
{
    ARRAY_EACH (thread, trace->span_threads)
        draw_thread(&trace->writer, &trace->threads.items[*thread]);
    ARRAY_EACH (stack, trace->span_stacks) {
        const struct traced_thread *thread = &trace->threads.items[stack->thread];
        trace_add_sample(&trace->writer, thread->states.track, (thread->from + thread->to) / 2, &stack->sum);
    }
    trace->span_threads.count = trace->span_stacks.count = 0;
    item_set_free(&trace->span_stack_keys);
    trace->span_start = NAN;
}

static void end_bars(struct trace *trace)
{
    ARRAY_EACH (thread, trace->threads) {
        bar_track_end(&trace->writer, &thread->states);
        bar_track_end(&trace->writer, &thread->own_code);
    }
}

/* The slice lasts from `start` to the span's end. */
static void add_thread(struct trace *trace, const struct profile_dictionary *dictionary,
                       const struct profile_slice *slice, const struct slice_thread *seen, double start)
{
    uint32_t place = find_thread(trace, dictionary, seen->thread);
    double seconds = 0, end = trace->span_end;
    for (size_t i = 0; i < seen->count_count; i++) {
        const struct slice_count *count = &slice->counts.items[seen->first_count + i];
        if (count->seconds > 0)
            add_count(trace, dictionary, place, count, seen->queued_share);
        seconds += count->seconds;
    }
    struct traced_thread *thread = &trace->threads.items[place];
    if (seconds > 0 && !thread->is_in_span) {
        *ARRAY_PUSH(trace->span_threads) = place;
        thread->is_in_span = true;
        thread->from = thread->alive_at == start ? start : fmax(end - seconds, start);
    }
    if (seconds > 0)
        thread->to = seen->has_ended ? fmin(start + seconds, end) : end;
    thread->alive_at = seen->has_ended ? NAN : end;
}

static void add_slice(void *context, const struct profile *profile, const struct profile_slice *slice)
{
    struct trace *trace = context;
    double delay = trace->node->started_unix - trace->started_unix;
    double shift = (isnan(delay) ? 0 : delay) - trace->node->origin, start = slice->start + shift;
    if (fabs(start - trace->span_end) <= LONGEST_JOINED_GAP_SECONDS)
        start = trace->span_end;
    else
        end_span(trace);
    if (profile->prunings != trace->prunings)
        traced_activities_clear(&trace->activities);
    trace->prunings = profile->prunings;
    trace->span_start = fmin(trace->span_start, start);
    trace->span_end = slice->end + shift;
    ARRAY_EACH (thread, slice->threads)
        add_thread(trace, &profile->dictionary, slice, thread, start);
    if (trace->span_end - trace->span_start < trace->span_seconds)
        return;
    end_span(trace);
    if (item_set_size(&trace->writer.names) + item_set_size(&trace->writer.callstacks) > MAX_INTERNED_ITEMS) {
        end_bars(trace);
        traced_activities_clear(&trace->activities);
        trace_writer_forget(&trace->writer);
    }
}

static int add_node(void *context, const struct node *node, struct error *err)
{
    struct trace *trace = context;
    struct name_list python_prefixes = {0};
    find_python_prefixes(&node->profile.dictionary, &python_prefixes);
    trace->activities.python_prefixes = &python_prefixes;
    trace->node = node;
    trace->span_start = trace->span_end = NAN;
    int status = profile_replay(node->path, add_slice, trace, err);
    end_span(trace);
    end_bars(trace);
    traced_activities_clear(&trace->activities);
    trace_writer_forget(&trace->writer);
    trace_ids_end_node(&trace->ids);
    item_set_free(&trace->thread_keys);
    trace->threads.count = 0;
    trace->activities.python_prefixes = NULL;
    name_list_free(&python_prefixes);
    return status;
}

static int find_start(void *context, const struct node *node, struct error *err)
{
    (void)err;
    *(double *)context = fmin(*(double *)context, node->started_unix);
    return 0;
}

static int write_perfetto(const struct report *report, FILE *out, struct error *err)
{
    struct trace trace = {.ids = {profiles_have_several_ranks(report)}, .started_unix = NAN};
    if (profiles_require(report, err) < 0 || trace_span_choose(report->run, &trace.span_seconds, err) < 0)
        return -1;
    profiles_visit_nodes(report->run, find_start, &trace.started_unix, err);
    trace_writer_open(&trace.writer, out);
    int status = profiles_visit(report->run, add_node, &trace, err);
    trace_writer_close(&trace.writer);
    item_set_free(&trace.ids.taken);
    free(trace.ids.process_ids.items);
    free(trace.threads.items);
    free(trace.span_threads.items);
    free(trace.span_stacks.items);
    return status;
}

const struct format perfetto_format = {"perfetto",
                                       ".pftrace",
                                       "each thread over time, for Perfetto",
                                       .needs_samples = true,
                                       .is_binary = true,
                                       .write = write_perfetto};
