/* The ranks that one launch has started, and this process's place among them. */
#pragma once

#include "model/choices.h"

#include "base/settings.h"

#include <stdint.h>

#define ANY_RANK (-1)
/* A number of ranks that the launcher does not tell them. */
#define UNKNOWN_SIZE (-1)


struct team {
    enum launcher_kind launcher;
    uint64_t key;       /* The same on all nodes. It never comes from a clock. */
    uint64_t local_key; /* What further tells launches apart on this node. */
    bool key_can_repeat;
    char id[176];
    bool has_whole_id;          /* If not, `id` is only a prefix for the key. */
    const char *name;           /* In place of the command's, where the ranks run different programs; or NULL. */
    int rank;                   /* ANY_RANK until a folder has given it a seat. */
    int node;                   /* This node's number, where the launcher's key can repeat; or ANY_RANK. */
    int world_size, local_size; /* Either can be UNKNOWN_SIZE. */
    int nodes;                  /* 0 if the launcher does not say. */
    int most_nodes;             /* Its count where that may take one host for several nodes, or 0. */
    const char *hosts;          /* Slurm's compressed list, or NULL. */
    int attempt;
};

/* From the launcher's variables, the settings, or a torchrun `command`. Without any of them, a team of one. */
int team_detect(struct team *team, const struct settings *settings, char *const *command, bool asks_launcher,
                struct error *err);
void team_of_one(struct team *team);
const char *team_launcher_name(const struct team *team);
/* Whether the launch is known to have no other node. */
bool team_is_on_one_node(const struct team *team);
/* Mixes more text, which may be NULL, into a key. */
uint64_t team_key_with(uint64_t key, const char *text);

/* For team.c. The first is false if no launcher has started this process. */
bool launcher_read(struct team *team, bool has_run_id);
/* The variable by which a launcher that jobmeter does not know has numbered this process, or NULL. */
const char *launcher_unknown_rank_variable(void);
void pals_read(struct team *team);
/* False unless the command is torchrun for several nodes. */
bool torchrun_read(struct team *team, char *const *command);
/* A master's address as the other nodes would give it, where this node calls it localhost. */
struct master_name {
    char text[256];
};
struct master_name torchrun_master(const char *address);
