/*
 * The markers by which the nodes of one launch coordinate: empty folders in RUN/.launch-KEY. mkdir and rename are
 * atomic on every shared file system, so there is no lock to be left behind, and nobody ever waits.
 */
#pragma once

#include "store/run_folder.h"

/* After an outage, nodes come in any order. Those whose starts lie further apart than this are then not joined, if the
 * key can repeat. It is less than the wait for a silent server, which lies between two launches in a row. */
#define MARKERS_SAME_START_SECONDS 1.5

/* A node that makes no progress keeps a file among the markers, whose name starts with this. */
#define MARKERS_STALL_PREFIX "stall."

/* The caller frees the result. */
char *markers_path(const char *run_folder, uint64_t key);
bool markers_is_name(const char *name);
/* Makes the run's folder, or finds that another node of this launch has. Fails with EEXIST if it is another run's. */
bool markers_join(const struct run_folder *folder, const struct folder_request *request);
/* Notes that `count` ranks are over, and returns how many are on all nodes. */
int markers_leave(const struct run_folder *folder, int first_rank, int count, bool failed);
/* Returns how many ranks are over on the nodes that have left. */
int markers_ranks_over(const struct run_folder *folder);
/* Returns how many nodes have taken a slot, and have not left. */
int markers_nodes_present(const struct run_folder *folder);
/* Returns whether each node that has taken a slot has left. */
bool markers_all_have_left(const struct run_folder *folder);
/* Of all who ask for one task, exactly one gets it. */
#define TASK_REPORT "report"
#define TASK_NOTICE "notice"
bool markers_take_task(const struct run_folder *folder, const char *task);
/* Puts the markers in another folder as well, unless that has this launch's already. */
void markers_copy(const struct run_folder *folder, const char *place);
void markers_remove(const struct run_folder *folder, const char *place);
/* Does nothing while the run's folder holds anything else. */
void markers_remove_if_unused(const struct run_folder *folder);
/* Returns the path of the file in which a node that makes no progress says so. The caller frees it. */
char *markers_stall_path(const struct run_folder *folder, int round, int first_rank, size_t ranks);
