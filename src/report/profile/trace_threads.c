#include "report/profile/trace_threads.h"

#include "base/buffer.h"
#include "base/text.h"

#include <math.h>

/* No kernel gives an id this high. */
#define FIRST_MADE_UP_ID 10000000

static void end_inner_bars(struct trace_writer *writer, struct bar_track *bars, size_t kept)
{
    for (; bars->open.count > kept; bars->open.count--)
        trace_end_bar(writer, bars->track, bars->until);
}

void bar_track_draw(struct trace_writer *writer, struct bar_track *bars, const struct trace_names *names, double from,
                    double to)
{
    size_t kept = 0;
    while (from <= bars->until && kept < names->count && kept < bars->open.count &&
           names->items[kept] == bars->open.items[kept])
        kept++;
    end_inner_bars(writer, bars, kept);
    for (; kept < names->count; kept++)
        trace_begin_bar(writer, bars->track, fmax(from, bars->until), *ARRAY_PUSH(bars->open) = names->items[kept]);
    bars->until = fmax(to, bars->until);
}

void bar_track_end(struct trace_writer *writer, struct bar_track *bars)
{
    end_inner_bars(writer, bars, 0);
    free(bars->open.items);
    bars->open = (struct trace_names){0};
}

/* Returns the real id if it is free. If not, the name gets it. */
static uint32_t take_id(struct trace_ids *ids, uint32_t real, const char *word, struct buffer *name)
{
    uint32_t unused;
    if (real && real < FIRST_MADE_UP_ID && item_set_add_new(&ids->taken, &real, sizeof(real), &unused))
        return real;
    buffer_printf(name, " (%s %u)", word, real);
    return FIRST_MADE_UP_ID + ids->made_up++;
}

static uint32_t add_process(struct trace_ids *ids, struct trace_writer *writer, const struct node *node,
                            const char *program, const struct profile_thread *thread)
{
    struct buffer name = {0};
    if (node->round > 0)
        buffer_printf(&name, "round %d: ", node->round);
    if (ids->shows_ranks)
        buffer_printf(&name, "rank %u on %s: ", thread->rank, node->host);
    buffer_add(&name, program);
    uint32_t id = take_id(ids, thread->pid, "pid", &name);
    trace_add_process(writer, id, buffer_text(&name));
    buffer_free(&name);
    return id;
}

uint64_t trace_ids_add_thread(struct trace_ids *ids, struct trace_writer *writer, const struct node *node,
                              const struct profile_dictionary *dictionary, profile_id thread)
{
    const struct profile_thread *item = profile_thread(dictionary, thread);
    const char *program = profile_text(dictionary, item->program);
    struct buffer key = {0}, name = {0};
    uint32_t number;
    buffer_printf(&key, "%u %u %s", item->rank, item->pid, program);
    if (item_set_add_new(&ids->processes, key.data, key.size, &number))
        *ARRAY_PUSH(ids->process_ids) = add_process(ids, writer, node, program, item);
    uint32_t pid = ids->process_ids.items[number - 1];
    buffer_add(&name, profile_text(dictionary, item->name));
    /* A main thread has its process's id and name. */
    bool is_main = item->tid == item->pid && item->name == item->program;
    uint32_t tid = is_main ? pid : take_id(ids, item->tid, "tid", &name);
    uint64_t track = trace_add_thread(writer, pid, tid, buffer_text(&name));
    buffer_free(&key);
    buffer_free(&name);
    return track;
}

void trace_ids_end_node(struct trace_ids *ids)
{
    item_set_free(&ids->processes);
    ids->process_ids.count = 0;
}
