#include "report/flame/node_tree.h"

#include "analysis/code/critical_path.h"
#include "analysis/profile/idle.h"
#include "base/text.h"
#include "report/profile/shown_stack.h"

/* Nodes cut their windows at nearly the same times. Splitting off so small a share would only double the data. */
#define SLIVER_SHARE 0.1

/* This is one of the profile's stacks below one root. Those that differ only in their lines share a tree's stack. */
struct path {
    uint32_t caller; /* This path has a lower number. */
    uint32_t stack, line;
    double seconds;
};

struct builder {
    struct call_tree tree;
    const struct tree_plan *plan;
    const struct profile_dictionary *dictionary;
    struct meanings meanings;
    struct idleness idleness;
    uint32_t *frames; /* Each of the profile's frames has this number in the tree, or 0 until it is needed. */
    struct item_set path_keys;
    ARRAY(struct path) paths; /* Item 0 stands for no path. */
};

/* A total's time goes to one row, but for the part in which its thread waited for a free CPU. */
struct total_rows {
    uint32_t rest, queued;
};

char *call_tree_function_name(const char *function)
{
    struct buffer name = {0};
    profile_append_function(&name, function);
    return buffer_take(&name);
}

static uint32_t frame_of(struct builder *builder, profile_id frame)
{
    uint32_t *known = &builder->frames[builder->meanings.first_frames[frame]];
    if (*known)
        return *known;
    struct frame_names names = frame_names(builder->dictionary, frame);
    bool is_own = meanings_frame_is_own(&builder->meanings, frame), is_compared = builder->plan->is_for_comparison;
    const char *source = *names.file ? names.file : is_own && is_compared ? "" : text_basename(names.module);
    char *function = frame_function_name(builder->dictionary, frame), *name = call_tree_function_name(function);
    *known = call_tree_add_frame(&builder->tree, name, is_compared ? text_basename(source) : source,
                                 is_own ? FRAME_OWN : FRAME_LIBRARY);
    free(function);
    free(name);
    return *known;
}

static uint32_t add_below(struct call_tree *tree, uint32_t caller, const char *name, enum tree_frame_kind kind)
{
    return call_tree_add_stack(tree, caller, call_tree_add_frame(tree, name, "", kind));
}

/* Goes outwards only as far as a known path, or a worker's start: the frames beyond that are its parent's. */
static uint32_t path_of(struct builder *builder, uint32_t root, profile_id innermost)
{
    profile_id unknown[MAX_PROFILE_DEPTH];
    size_t depth = 0;
    uint32_t path = 0;
    for (profile_id at = innermost; at && depth < COUNT_OF(unknown);) {
        if ((path = item_set_find(&builder->path_keys, (uint32_t[]){root, at}, 2 * sizeof(uint32_t))))
            break;
        unknown[depth++] = at;
        const struct profile_stack *stack = profile_stack(builder->dictionary, at);
        at = meanings_frame_starts_worker(&builder->meanings, stack->frame) ? 0 : stack->caller;
    }
    while (depth--) {
        profile_id frame = profile_stack(builder->dictionary, unknown[depth])->frame;
        uint32_t caller = path ? builder->paths.items[path].stack : root;
        uint32_t stack = call_tree_add_stack(&builder->tree, caller, frame_of(builder, frame));
        *ARRAY_PUSH(builder->paths) = (struct path){path, stack, profile_frame(builder->dictionary, frame)->line};
        path = item_set_add(&builder->path_keys, (uint32_t[]){root, unknown[depth]}, 2 * sizeof(uint32_t));
    }
    return path;
}

/* The user's own code is the same in two runs, even if its program or its interpreter has another name. */
static uint32_t root_of(struct builder *builder, const struct profile_total *total)
{
    const struct profile_activity *activity = profile_activity(builder->dictionary, total->activity);
    const char *program =
        profile_text(builder->dictionary, profile_thread(builder->dictionary, total->thread)->program);
    bool is_own = origin_is_own(meanings_place(&builder->meanings, activity->stack).origin);
    uint32_t root = 0;
    if (!is_own || !builder->plan->is_for_comparison)
        root = add_below(&builder->tree, 0, *program ? program : "[unknown]", FRAME_PROGRAM);
    return activity->flags & ACTIVITY_IS_CUT ? add_below(&builder->tree, root, MARK_CUT, FRAME_MARK) : root;
}

static struct total_rows add_total(struct builder *builder, const struct profile_total *total, uint32_t thread)
{
    struct call_tree *tree = &builder->tree;
    const struct profile_activity *activity = profile_activity(builder->dictionary, total->activity);
    uint32_t root = root_of(builder, total), path = path_of(builder, root, activity->stack);
    uint32_t code = path ? builder->paths.items[path].stack : root;
    builder->paths.items[path].seconds += total->seconds;

    struct activity_wait wait = meanings_wait(&builder->meanings, total->activity);
    enum tree_state state = wait.kind == WAIT_NONE                          ? STATE_RUNNING
                            : wait_is_idle(&builder->idleness, total, wait) ? STATE_IDLE
                                                                            : STATE_WAITING;
    /* The GIL goes round, so its holders would only split one box into many. */
    if (builder->plan->is_for_comparison || wait.kind == WAIT_GIL)
        wait.target = "";
    char *mark = shown_mark_of(activity, wait);
    struct total_rows rows = {call_tree_add_row(
        tree, (struct tree_row){thread, mark ? add_below(tree, code, mark, FRAME_MARK) : code, state})};
    if (total->queued_seconds > 0)
        rows.queued = call_tree_add_row(
            tree, (struct tree_row){thread, add_below(tree, code, MARK_QUEUED, FRAME_MARK), STATE_WAITING});
    free(mark);
    return rows;
}

static void add_lines(struct builder *builder)
{
    for (size_t id = builder->paths.count - 1; id; id--) {
        const struct path *path = &builder->paths.items[id];
        builder->paths.items[path->caller].seconds += path->seconds;
        if (path->line)
            call_tree_add_line(&builder->tree, (struct tree_line){path->stack, path->line}, path->seconds);
    }
}

/* Gives the share of a node's window that lies in each of the tree's. */
static void split_window(double *shares, const struct window_edges *edges, const struct profile_window *window)
{
    size_t count = edges->count - 1, nearest = 0;
    double sum = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        shares[i] = fmin(window->to, edges->items[i + 1]) - fmax(window->from, edges->items[i]);
        largest = fmax(largest, shares[i]);
        nearest = edges->items[i] <= window->from ? i : nearest;
    }
    for (size_t i = 0; i < count; i++) {
        shares[i] = shares[i] > SLIVER_SHARE * largest ? shares[i] : 0;
        sum += shares[i];
    }
    for (size_t i = 0; i < count; i++)
        shares[i] = sum > 0 ? shares[i] / sum : i == nearest;
}

static void add_windows(struct builder *builder, const struct profile *profile, const struct total_rows *rows)
{
    struct call_tree *tree = &builder->tree;
    double *shares = xcalloc(tree->windows, sizeof(*shares));
    ARRAY_EACH (window, profile->windows.all) {
        split_window(shares, &builder->plan->edges, window);
        for (size_t i = 0; i < tree->windows; i++) {
            double factor = shares[i] * builder->plan->scale;
            if (!(factor > 0))
                continue;
            WINDOW_EACH (count, profile, window) {
                struct total_rows row = rows[count->total];
                double queued = row.queued ? fmin(fmax(count->queued_seconds, 0), count->seconds) : 0;
                if (row.rest)
                    call_tree_seconds(tree, row.rest)[i] += (float)(factor * (count->seconds - queued));
                if (row.queued)
                    call_tree_seconds(tree, row.queued)[i] += (float)(factor * queued);
            }
        }
    }
    free(shares);
}

struct call_tree call_tree_of_node(const struct profile *profile, const char *host, const struct tree_plan *plan)
{
    struct builder builder = {{plan->edges.count - 1}, plan, &profile->dictionary};
    meanings_make(&builder.meanings, &profile->dictionary);
    idleness_make(&builder.idleness, profile, &builder.meanings);
    builder.frames = xcalloc((size_t)item_set_size(&profile->dictionary.frames) + 1, sizeof(*builder.frames));
    ARRAY_PUSH(builder.paths);
    uint32_t *threads =
        plan->is_for_comparison ? NULL : call_tree_add_node_threads(&builder.tree, profile, host, &plan->ranks);
    uint32_t side = threads ? 0 : call_tree_add_threads(&builder.tree, (struct tree_thread){.rank = plan->side}, 1);

    struct total_rows *rows = xcalloc(profile->totals.count + 1, sizeof(*rows));
    ARRAY_EACH (total, profile->totals) {
        uint32_t thread = threads ? threads[total->thread] : side;
        if (thread && total->samples && total->seconds > 0)
            rows[total - profile->totals.items] = add_total(&builder, total, thread);
    }
    add_lines(&builder);
    add_windows(&builder, profile, rows);

    free(rows);
    free(threads);
    free(builder.frames);
    free(builder.paths.items);
    item_set_free(&builder.path_keys);
    idleness_free(&builder.idleness);
    meanings_free(&builder.meanings);
    return builder.tree;
}
