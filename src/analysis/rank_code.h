/* The lines in which a node's ranks spent their time, kept by name so that ranks on different nodes can be compared. */
#pragma once

#include "analysis/rules/finding.h"

struct rank_line {
    char *function;  /* Lines of one function have the same text here. */
    char *name;      /* This is place_name's text, which tells the lines apart. */
    char *activity;  /* This is place_activity's. */
    char *rank_call; /* The ranks waited for each other in this call. It is NULL for a line of work. */
    enum wait_kind wait;
    struct code_list code; /* Its percentages are of the line's own time. */
    double seconds;        /* This is the sum over the node's ranks. */
    double slowest_seconds;
    double phase_excess; /* Here each uneven window's slow rank spent this much more than the others' mean. */
};

/* It has only the heaviest by each of those measures. */
struct rank_lines {
    struct rank_line *items;
    size_t count, capacity;
};

/* `members` and `phase_excess` have an item for each total: its rank from 1 or else 0, and its part of the excess. */
void rank_lines_of_node(struct rank_lines *lines, const struct critical_path *path, const uint32_t *members,
                        uint32_t slowest, const double *phase_excess);
void rank_lines_free(struct rank_lines *lines);
