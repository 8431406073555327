#include "report/stacks/group_words.h"

#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define NOTABLE_STILL_SECONDS 1.0
/* The nodes write their samples a few seconds apart. */
#define NOTABLE_LAG_SECONDS 15.0
#define MOST_NAMED 3

typedef void thread_namer(struct buffer *out, const struct listed_thread *thread);

static void append_name(struct buffer *out, const struct listed_thread *thread)
{
    buffer_add(out, thread->name);
}

static void append_host(struct buffer *out, const struct listed_thread *thread)
{
    buffer_add(out, thread->host);
}

static void append_target(struct buffer *out, const struct listed_thread *thread)
{
    buffer_add(out, text_or(thread->target, ""));
}

/* The target already names a holder in the thread's own process. */
static void append_holder(struct buffer *out, const struct listed_thread *thread)
{
    if (thread->holder.exists && thread->holder.pid != thread->pid)
        buffer_printf(out, "%s (pid %d)", thread->holder.program, thread->holder.pid);
}

static void append_distinct(struct buffer *line, const char *start, const struct stack_group *group,
                            thread_namer *append)
{
    struct item_set known = {0};
    struct name_list names = {0};
    uint32_t unused;
    ARRAY_EACH (thread, group->threads) {
        struct buffer name = {0};
        append(&name, thread);
        if (name.size && item_set_add_new(&known, name.data, name.size, &unused))
            name_list_add(&names, name.data);
        buffer_free(&name);
    }
    buffer_add(line, names.count ? start : "");
    listing_append_names(line, &names, MOST_NAMED);
    name_list_free(&names);
    item_set_free(&known);
}

void group_append_threads(struct buffer *line, const struct stack_group *group, struct stacks_style style)
{
    const struct listed_thread *first = group->threads.items;
    size_t count = group->threads.count;
    bool has_one_pid = true, has_names = false;
    ARRAY_EACH (thread, group->threads) {
        has_one_pid &= thread->pid == first->pid && text_equal(thread->host, first->host);
        has_names |= !text_equal(thread->name, thread->program);
    }
    buffer_printf(line, "%zu %sthread%s of %s", count, group->main ? "main " : "", PLURAL(count), first->program);
    if (has_one_pid && count == 1 && !group->main)
        buffer_printf(line, " (pid %d, tid %d)", first->pid, first->tid);
    else if (has_one_pid)
        buffer_printf(line, " (pid %d)", first->pid);
    if (has_names)
        append_distinct(line, ", named ", group, append_name);
    if (style.shows_ranks && group->ranks.count) {
        buffer_printf(line, ", rank%s ", PLURAL(group->ranks.count));
        listing_append_numbers(line, &group->ranks, style.shows_all ? SIZE_MAX : MOST_RANK_RANGES);
    }
    if (style.shows_hosts)
        append_distinct(line, " on ", group, append_host);
}

void group_append_state(struct buffer *line, const struct stack_group *group)
{
    if (group->wait == WAIT_NONE)
        buffer_add(line, group->in_kernel ? "running in the kernel" : "running");
    else if (group->wait == WAIT_SPIN || group->wait == WAIT_OTHER)
        buffer_add(line, group->on_cpu ? "spinning" : "waiting");
    else
        buffer_printf(line, "%s for %s", group->on_cpu ? "spinning" : "waiting",
                      wait_kind_choices()->items[group->wait].label);
    bool names_holders = true;
    ARRAY_EACH (thread, group->threads)
        names_holders &= thread->holder.exists && thread->holder.pid != thread->pid &&
                         text_equal(thread->target, thread->holder.program);
    append_distinct(line, ": ", group, names_holders ? append_holder : append_target);
    if (!names_holders && group->wait != WAIT_CHILD)
        append_distinct(line, group->wait == WAIT_LOCK ? "; held by " : "; the other end is ", group, append_holder);
}

void group_append_details(struct buffer *line, const struct stack_group *group, double latest_age)
{
    double still = INFINITY, age = NAN;
    size_t earlier = 0;
    ARRAY_EACH (thread, group->threads) {
        earlier += thread->from_earlier_sample;
        still = fmin(still, thread->not_run_seconds);
        age = fmax(age, thread->age_seconds);
    }
    bool is_one = group->threads.count == 1;
    if (group->holds_gil)
        buffer_add(line, "; holding the GIL");
    if (still >= NOTABLE_STILL_SECONDS)
        buffer_printf(line, "; %s run for %s", is_one ? "has not" : "none has", format_duration(still).text);
    if (earlier == group->threads.count)
        buffer_add(line, "; seen shortly before the last sample, which had no stack");
    else if (earlier)
        buffer_printf(line, "; %zu seen shortly before the last sample, which had no stack", earlier);
    if (group->ended)
        buffer_add(line, "; ended since");
    if (age - latest_age > NOTABLE_LAG_SECONDS)
        buffer_printf(line, "; sampled %s%s before the latest", is_one ? "" : "up to ",
                      format_duration(age - latest_age).text);
}
