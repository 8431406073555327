#include "report/flame/flame.h"

#include "report/flame/focus.h"
#include "report/flame/prune.h"
#include "report/flame/run_tree.h"
#include "report/markup.h"

#include <math.h>

/* A job's document may grow with its time on all nodes, between these two sizes. */
#define SHORT_JOB_BYTES 150e3
#define LONG_JOB_BYTES 1500e3
#define BYTES_A_SECOND 400
/* A browser still redraws this many at once. */
#define MAX_STACKS 5000
#define FEWEST_STACKS 16
/* Windows and stacks give way in turn, so that a page keeps some detail of each. */
#define STACKS_FOR_A_WINDOW 150

static void append_text(struct buffer *out, const char *before, const struct call_tree *tree, uint32_t text)
{
    script_append_text(out, before, text ? call_tree_text(tree, text) : NULL);
}

static void append_number(struct buffer *out, const char *key, uint32_t number, uint32_t unknown)
{
    if (number == unknown)
        buffer_printf(out, ",\"%s\":null", key);
    else
        buffer_printf(out, ",\"%s\":%u", key, number);
}

/* Four digits are more than any sample can bear out, and keep the sums true. */
static void append_seconds(struct buffer *out, double seconds)
{
    buffer_printf(out, seconds < 1e4 ? ",%.4g" : ",%.0f", isfinite(seconds) ? seconds : 0);
}

static uint32_t *hottest_lines(const struct call_tree *tree)
{
    size_t count = (size_t)item_set_size(&tree->stacks) + 1;
    uint32_t *lines = xcalloc(count, sizeof(*lines));
    double *most = xcalloc(count, sizeof(*most));
    for (uint32_t id = 1; id <= item_set_size(&tree->lines); id++) {
        const struct tree_line *line = item_set_at(&tree->lines, id);
        if (tree->line_seconds.items[id - 1] > most[line->stack]) {
            most[line->stack] = tree->line_seconds.items[id - 1];
            lines[line->stack] = line->line;
        }
    }
    free(most);
    return lines;
}

static void append_stacks(struct buffer *out, const struct call_tree *tree)
{
    static const char *const kinds[] = {
        [FRAME_OWN] = "own", [FRAME_LIBRARY] = "library", [FRAME_PROGRAM] = "program", [FRAME_MARK] = "mark"};
    buffer_printf(out, "{\"states\":[\"running\",\"waiting\",\"idle\"],\"is_pruned\":%s,\"frames\":[",
                  tree->is_pruned ? "true" : "false");
    for (uint32_t id = 1; id <= item_set_size(&tree->frames); id++) {
        const struct tree_frame *frame = item_set_at(&tree->frames, id);
        script_append_text(out, id > 1 ? ",[" : "[", call_tree_text(tree, frame->name));
        script_append_text(out, ",", call_tree_text(tree, frame->source));
        buffer_printf(out, ",\"%s\"]", kinds[frame->kind]);
    }
    buffer_add(out, "],\n\"stacks\":[");
    uint32_t *lines = hottest_lines(tree);
    for (uint32_t id = 1; id <= item_set_size(&tree->stacks); id++) {
        const struct tree_stack *stack = item_set_at(&tree->stacks, id);
        buffer_printf(out, "%s[%d,%u,%u]", id > 1 ? "," : "", (int)stack->caller - 1, stack->frame - 1, lines[id]);
    }
    free(lines);
    buffer_add(out, "]");
}

static void append_threads(struct buffer *out, const struct call_tree *tree)
{
    buffer_add(out, ",\n\"threads\":[");
    for (uint32_t id = 1; id <= item_set_size(&tree->threads); id++) {
        const struct tree_thread *thread = item_set_at(&tree->threads, id);
        append_text(out, id > 1 ? ",{\"program\":" : "{\"program\":", tree, thread->program);
        append_text(out, ",\"name\":", tree, thread->name);
        append_text(out, ",\"host\":", tree, thread->host);
        append_number(out, "rank", thread->rank, ANY_RANK);
        append_number(out, "pid", thread->pid, 0);
        append_number(out, "tid", thread->tid, 0);
        buffer_printf(out, ",\"count\":%u}", tree->thread_counts.items[id - 1]);
    }
    buffer_add(out, "]");
}

/* It gives up once `out` has more than `limit` bytes, since the tree must then be made smaller anyway. */
static void append_times(struct buffer *out, const struct call_tree *tree, const struct window_edges *edges,
                         size_t limit)
{
    buffer_add(out, ",\n\"windows\":[");
    for (size_t i = 0; i < edges->count; i++)
        buffer_printf(out, "%s%.3f", i ? "," : "", isfinite(edges->items[i]) ? edges->items[i] : 0);
    buffer_add(out, "],\n\"times\":[");
    for (uint32_t id = 1; id <= item_set_size(&tree->rows) && out->size <= limit; id++) {
        const struct tree_row *row = item_set_at(&tree->rows, id);
        const float *seconds = call_tree_seconds(tree, id);
        buffer_printf(out, "%s[%u,%u,%u", id > 1 ? "," : "", row->thread - 1, row->stack - 1, row->state);
        for (size_t window = 0; window < tree->windows; window++) {
            if (seconds[window] > 0) {
                buffer_printf(out, ",%zu", window);
                append_seconds(out, seconds[window]);
            }
        }
        buffer_add(out, "]");
    }
    buffer_add(out, "]");
}

static void append_findings(struct buffer *out, const struct call_tree *tree, const struct window_edges *edges,
                            const struct summary *summary)
{
    buffer_add(out, ",\n\"findings\":[");
    ARRAY_EACH (finding, summary->findings) {
        struct focus focus = focus_of_finding(finding, tree, edges);
        buffer_add(out, finding > summary->findings.items ? "," : "");
        ARRAY_EACH (thread, focus.threads)
            buffer_printf(out, "%s%u", thread > focus.threads.items ? "," : "{\"threads\":[", *thread - 1);
        if (focus.threads.count)
            buffer_printf(out, "],\"state\":%u,\"frame\":%u}", focus.state, focus.frame - 1);
        else
            buffer_add(out, "null");
        free(focus.threads.items);
    }
    buffer_add(out, "]}");
}

static void halve_windows(struct call_tree *tree, struct window_edges *edges)
{
    struct call_tree halved = {(tree->windows + 1) / 2};
    call_tree_join(&halved, tree, NULL);
    for (size_t i = 0; i <= halved.windows; i++)
        edges->items[i] = edges->items[2 * i < tree->windows ? 2 * i : tree->windows];
    edges->count = halved.windows + 1;
    call_tree_free(tree);
    *tree = halved;
}

static size_t bytes_for(const struct summary *summary)
{
    double seconds = summary->profile.wall_seconds * (double)summary->nodes.count;
    return (size_t)fmin(fmax(BYTES_A_SECOND * seconds, SHORT_JOB_BYTES), LONG_JOB_BYTES);
}

bool flame_append(struct buffer *out, const struct report *report)
{
    struct call_tree tree = {0};
    struct window_edges edges = {0};
    bool has_tree = call_tree_of_run(&tree, &edges, report);
    for (size_t start = out->size, stacks = MAX_STACKS; has_tree;) {
        call_tree_prune(&tree, stacks);
        stacks = stacks < item_set_size(&tree.stacks) ? stacks : item_set_size(&tree.stacks);
        append_stacks(out, &tree);
        append_threads(out, &tree);
        bool is_smallest = stacks < FEWEST_STACKS && tree.windows == 1;
        size_t times = out->size, limit = is_smallest ? SIZE_MAX : start + bytes_for(report->summary);
        append_times(out, &tree, &edges, limit);
        if (out->size <= limit)
            break;
        if (stacks < FEWEST_STACKS ||
            (tree.windows * STACKS_FOR_A_WINDOW > stacks && tree.windows > 1 && out->size - times > times - start))
            halve_windows(&tree, &edges);
        else
            stacks = 2 * stacks / 3;
        buffer_truncate(out, start);
    }
    if (has_tree)
        append_findings(out, &tree, &edges, report->summary);
    call_tree_free(&tree);
    free(edges.items);
    return has_tree;
}

static double seconds_of_side(const struct call_tree *tree, uint32_t side, struct tree_row row)
{
    row.thread = item_set_find(&tree->threads, &(struct tree_thread){.rank = side}, sizeof(struct tree_thread));
    uint32_t id = item_set_find(&tree->rows, &row, sizeof(row));
    return id ? call_tree_row_total(tree, id) : 0;
}

static void append_sides(struct buffer *out, const struct call_tree *tree)
{
    const char *separator = "";
    buffer_add(out, ",\n\"sides\":[");
    for (uint32_t stack = 1; stack <= item_set_size(&tree->stacks); stack++) {
        for (enum tree_state state = 0; state < STATE_COUNT; state++) {
            struct tree_row row = {0, stack, state};
            double baseline = seconds_of_side(tree, 0, row), candidate = seconds_of_side(tree, 1, row);
            if (!(baseline + candidate > 0))
                continue;
            buffer_printf(out, "%s[%u,%u", separator, stack - 1, state);
            append_seconds(out, baseline);
            append_seconds(out, candidate);
            buffer_add(out, "]");
            separator = ",";
        }
    }
    buffer_add(out, "]}");
}

bool flame_append_difference(struct buffer *out, const struct report reports[2])
{
    struct call_tree tree = {.windows = 1};
    bool has_both = call_tree_add_side(&tree, &reports[0], 0) && call_tree_add_side(&tree, &reports[1], 1);
    for (size_t start = out->size, stacks = MAX_STACKS; has_both; stacks = 2 * stacks / 3) {
        call_tree_prune(&tree, stacks);
        append_stacks(out, &tree);
        append_sides(out, &tree);
        if (out->size - start <= bytes_for(reports[1].summary))
            break;
        buffer_truncate(out, start);
    }
    call_tree_free(&tree);
    return has_both;
}
