#include "analysis/profile/functions.h"

/* Waits choose a function's hottest line only where it hardly ran. */
#define WAITING_WEIGHT 0.05

struct profile_row *row_of_frame(struct profile_rows *rows, const struct meanings *meanings, profile_id frame,
                                 struct row_key key)
{
    struct frame_names names = frame_names(meanings->dictionary, frame);
    char *function = frame ? frame_function_name(meanings->dictionary, frame) : NULL, *library = library_of(names);
    key.function = function;
    key.file = names.file;
    key.library = library;
    key.language = profile_frame(meanings->dictionary, frame)->language;
    key.is_own = meanings_frame_is_own(meanings, frame);
    struct profile_row *row = profile_rows_find(rows, key);
    free(function);
    free(library);
    return row;
}

struct tree_node {
    profile_id first_callee, next_sibling;
    profile_id outer_call; /* This frame is the nearest call of the same function further out, or 0. */
};

struct frame_sum {
    size_t row;
    double weight;
};

struct walk {
    const struct profile_dictionary *dictionary;
    struct profile_rows *rows;
    const struct row_times *times;
    struct tree_node *nodes;
    struct frame_sum *frames;
    profile_id *innermost_calls; /* Each row has the frame of its innermost call on the walk's path, or 0. */
};

/* Under recursion, the outermost call has the function's time, and the innermost has the line. */
static void enter(struct walk *walk, profile_id stack)
{
    profile_id frame = profile_stack(walk->dictionary, stack)->frame;
    size_t row = walk->frames[frame].row;
    struct row_times times = walk->times[stack];
    double weight = times.running + WAITING_WEIGHT * times.waiting;
    profile_id outer = walk->nodes[stack].outer_call = walk->innermost_calls[row];
    walk->innermost_calls[row] = frame;
    walk->frames[frame].weight += weight;
    walk->frames[outer].weight -= weight;
    row_times_add(&walk->rows->all.items[row].times, outer ? (struct row_times){.self = times.self} : times);
}

static void leave(struct walk *walk, profile_id stack)
{
    walk->innermost_calls[walk->frames[profile_stack(walk->dictionary, stack)->frame].row] =
        walk->nodes[stack].outer_call;
}

/* A stack may be deeper than this program's own could be, so the walk does not recurse. */
static void walk_tree(struct walk *walk)
{
    for (profile_id at = walk->nodes[0].first_callee; at;) {
        enter(walk, at);
        profile_id next = walk->nodes[at].first_callee;
        for (; at && !next; at = profile_stack(walk->dictionary, at)->caller) {
            leave(walk, at);
            next = walk->nodes[at].next_sibling;
        }
        at = next;
    }
}

void functions_sum(struct profile_rows *rows, const struct meanings *meanings, struct row_times *times)
{
    const struct profile_dictionary *dictionary = meanings->dictionary;
    profile_id frames = item_set_size(&dictionary->frames), stacks = item_set_size(&dictionary->stacks);
    struct walk walk = {dictionary, rows, times, xcalloc((size_t)stacks + 1, sizeof(struct tree_node)),
                        xcalloc((size_t)frames + 1, sizeof(struct frame_sum))};
    for (profile_id id = 0; id <= frames; id++) {
        profile_id first = meanings->first_frames[id];
        const struct profile_row *row = first == id ? row_of_frame(rows, meanings, id, (struct row_key){0})
                                                    : &rows->all.items[walk.frames[first].row];
        walk.frames[id].row = (size_t)(row - rows->all.items);
    }
    for (profile_id id = stacks; id; id--) {
        profile_id caller = profile_stack(dictionary, id)->caller;
        row_times_add(&times[caller], (struct row_times){times[id].running, times[id].waiting, .idle = times[id].idle});
        walk.nodes[id].next_sibling = walk.nodes[caller].first_callee;
        walk.nodes[caller].first_callee = id;
    }
    walk.innermost_calls = xcalloc(rows->all.count, sizeof(profile_id));
    walk_tree(&walk);
    for (profile_id id = 1; id <= frames; id++)
        if (walk.frames[id].weight > 0 && profile_frame(dictionary, id)->line)
            tally_add(&rows->all.items[walk.frames[id].row].lines,
                      (struct tally_item){profile_frame(dictionary, id)->line, .seconds = walk.frames[id].weight});
    free(walk.innermost_calls);
    free(walk.frames);
    free(walk.nodes);
}
