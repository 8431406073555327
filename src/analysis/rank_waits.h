/* How long each rank of a node waited for other ranks, as the profile shows it. docs/clusters.md gives the method. */
#pragma once

#include "analysis/rank_code.h"
#include "analysis/rank_members.h"

/* This is what the node's windows add up to in which one rank clearly worked longer than the mean one. */
struct uneven_phases {
    double seconds, lost_seconds;
    double from, to;
    size_t slow_ranks;
    size_t slowest[2]; /* These of the timed ranks cost the most, and the second is valid with two slow ranks. */
};

/* Its size grows only with the number of ranks. */
struct rank_waits {
    struct timed_ranks ranks;
    const char *why_unseen; /* This static text is NULL if spinning could be seen. */
    double samples;         /* A rank that lived throughout has so many. */
    size_t slowest;         /* This one of `ranks` worked the longest. */
    struct uneven_phases phases;
    struct rank_lines lines;
};

struct rank_waits rank_waits_of_node(const struct critical_path *path, const struct node *node,
                                     const struct ranks *ranks);
/* Gives the summary's figure, which is unset for a job that has no other ranks. */
struct figure rank_waits_figure(const struct rank_waits *waits, const struct node *node, const struct rank *rank);
/* Returns by how much chance may lift the largest of `count` shares above their mean, if each rests on `samples`. */
double chance_excess(size_t count, double samples);
void rank_waits_free(struct rank_waits *waits);
