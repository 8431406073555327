/* The ranks that one launch has started, and this process's place among them. */
#pragma once

#include "model/choices.h"

#include <stdint.h>

#define ANY_RANK (-1)
/* This stands for a number of ranks that the launcher does not tell. */
#define UNKNOWN_SIZE (-1)

struct launch {
    enum launcher_kind launcher;
    uint64_t key;       /* It is the same on all nodes, and never comes from a clock. */
    uint64_t local_key; /* It further tells launches apart on this node. */
    bool key_can_repeat;
    char id[176];
    bool has_whole_id;          /* If not, `id` is only a prefix for the key. */
    const char *name;           /* If set, it names a run whose ranks run different programs. */
    int rank;                   /* It is ANY_RANK until the run's folder has assigned one. */
    int node;                   /* It is ANY_RANK unless the launcher's key can repeat. */
    int world_size, local_size; /* Either can be UNKNOWN_SIZE. */
    int nodes;                  /* It is 0 if the launcher does not say. */
    int most_nodes;             /* It is set where the launcher may count one host as several nodes. */
    const char *hosts;          /* Only Slurm gives this list, in its compressed form. */
    int attempt;
};

void launch_init_single(struct launch *launch);
/* Returns whether the launch is known to have no other node. */
bool launch_is_on_one_node(const struct launch *launch);
/* Mixes more text, which may be NULL, into a key. */
uint64_t launch_key_with(uint64_t key, const char *text);
