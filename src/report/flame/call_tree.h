/* Stacks by function, with their time by thread, state and window. Names are texts, so trees of any nodes can be
 * summed. */
#pragma once

#include "base/item_set.h"

enum tree_frame_kind {
    FRAME_OWN,
    FRAME_LIBRARY,
    FRAME_PROGRAM,
    FRAME_MARK,
};

enum tree_state {
    STATE_RUNNING,
    STATE_WAITING,
    STATE_IDLE,
    STATE_COUNT,
};

#define ANY_RANK UINT32_MAX

/* These structs have no padding. Their numbers count from 1 in the tree's own sets, and 0 is none. */
struct tree_frame {
    uint32_t name, source;
    enum tree_frame_kind kind;
};

struct tree_stack {
    uint32_t caller; /* This stack has a lower number. */
    uint32_t frame;
};

/* A sum of threads has 0, or ANY_RANK, for what they do not share. */
struct tree_thread {
    uint32_t program, name, host;
    uint32_t rank, pid, tid;
};

struct tree_row {
    uint32_t thread, stack;
    enum tree_state state;
};

struct tree_line {
    uint32_t stack, line;
};

/* It is empty when zeroed, and needs `windows` set. */
struct call_tree {
    size_t windows;
    struct item_set texts, frames, stacks, threads, rows, lines;
    ARRAY(float) seconds;          /* Each row has one for each window, without its callees. */
    ARRAY(double) line_seconds;    /* Each line has one, with its callees. */
    ARRAY(uint32_t) thread_counts; /* Each entry of `threads` stands for so many. */
    bool is_pruned;
};

/* Each of these returns the number that the item has, or gives it the next. An empty text has 0. */
uint32_t call_tree_add_text(struct call_tree *tree, const char *text);
uint32_t call_tree_add_frame(struct call_tree *tree, const char *name, const char *source, enum tree_frame_kind kind);
uint32_t call_tree_add_stack(struct call_tree *tree, uint32_t caller, uint32_t frame);
uint32_t call_tree_add_threads(struct call_tree *tree, struct tree_thread thread, uint32_t count);
uint32_t call_tree_add_row(struct call_tree *tree, struct tree_row row);
void call_tree_add_line(struct call_tree *tree, struct tree_line line, double seconds);

/* Gives "" for 0. */
const char *call_tree_text(const struct call_tree *tree, uint32_t text);
/* Gives the row's seconds in each window. They move when a row is added. */
float *call_tree_seconds(const struct call_tree *tree, uint32_t row);
double call_tree_row_total(const struct call_tree *tree, uint32_t row);

/*
 * Adds `more`, whose windows are the same, or twice as fine. If `keeps` is not NULL, it says by number which stacks
 * stay. The time of the others goes to a mark below their nearest caller that stays.
 */
void call_tree_join(struct call_tree *tree, const struct call_tree *more, const bool *keeps);
void call_tree_free(struct call_tree *tree);
