/* Writes folded stacks, one line each, as flamegraph.pl, inferno and speedscope read them. */
#include "base/sort.h"
#include "base/text.h"
#include "report/profile/profiles.h"
#include "report/profile/shown_stack.h"

#include <string.h>

struct line {
    uint32_t rank;
    const char *stack;
    double seconds;
};

struct folded {
    bool shows_ranks;
    struct item_set stacks; /* Ranks mostly have the same ones, so each text is kept once. */
    struct item_set line_keys;
    ARRAY(struct line) lines;
};

/* A semicolon would end the frame, and a line break the stack. */
static void append_name(struct buffer *stack, char *name)
{
    text_make_printable(name);
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ',';
    buffer_printf(stack, "%s%s", stack->size ? ";" : "", name);
    free(name);
}

static void add_time(struct folded *folded, const struct profile_dictionary *dictionary,
                     const struct profile_total *total, bool is_queued)
{
    const struct profile_thread *thread = profile_thread(dictionary, total->thread);
    struct shown_stack frames = shown_stack_of(dictionary, total->activity, is_queued);
    struct buffer stack = {0}, name = {0};
    append_name(&stack, xstrdup(thread->program ? profile_text(dictionary, thread->program) : "[unknown]"));
    ARRAY_EACH (frame, frames) {
        shown_frame_append(&name, dictionary, frame);
        append_name(&stack, buffer_take(&name));
    }
    uint32_t key[] = {folded->shows_ranks ? thread->rank : 0,
                      item_set_add(&folded->stacks, stack.data, stack.size + 1)};
    size_t place = item_set_add(&folded->line_keys, key, sizeof(key)) - 1;
    if (place == folded->lines.count)
        *ARRAY_PUSH(folded->lines) = (struct line){key[0], item_set_at(&folded->stacks, key[1])};
    folded->lines.items[place].seconds += is_queued ? total->queued_seconds : total->seconds - total->queued_seconds;
    buffer_free(&stack);
    shown_stack_free(&frames);
}

static int add_node(void *context, const struct node *node, struct error *err)
{
    (void)err;
    ARRAY_EACH (total, node->profile.totals) {
        add_time(context, &node->profile.dictionary, total, false);
        if (total->queued_seconds > 0)
            add_time(context, &node->profile.dictionary, total, true);
    }
    return 0;
}

static int by_rank_and_stack(const void *a, const void *b)
{
    const struct line *left = a, *right = b;
    return left->rank != right->rank ? compare_numbers(left->rank, right->rank) : strcmp(left->stack, right->stack);
}

static void write_line(FILE *out, const struct folded *folded, const struct line *line)
{
    double milliseconds = round(line->seconds * 1000);
    if (!(milliseconds > 0))
        return;
    if (folded->shows_ranks)
        fprintf(out, "rank %u;", line->rank);
    fprintf(out, "%s %.0f\n", line->stack, milliseconds);
}

static int write_folded(const struct report *report, FILE *out, struct error *err)
{
    if (profiles_require(report, err) < 0)
        return -1;
    struct folded folded = {profiles_have_several_ranks(report)};
    int status = profiles_visit(report->run, add_node, &folded, err);
    ARRAY_SORT(folded.lines, by_rank_and_stack);
    for (size_t i = 0; status == 0 && i < folded.lines.count; i++)
        write_line(out, &folded, &folded.lines.items[i]);
    free(folded.lines.items);
    item_set_free(&folded.line_keys);
    item_set_free(&folded.stacks);
    return status;
}

const struct format folded_format = {"folded", ".folded", "the profile's stacks, for flame graphs",
                                     .needs_samples = true, .write = write_folded};
