/*
 * The pending place, where a run waits while it must not, or cannot, be in its own folder. That place repeats the
 * folder's absolute path beneath a private one, so the run can be found from its folder's path alone. The caller frees
 * each result.
 */
#pragma once

#include <stdbool.h>

/* Makes the pending place of `path`, and gives it. Returns NULL if there is nowhere to put it. */
char *pending_create(const char *path);
/* Makes the one in the temporary folder, and touches neither `path` nor the home folder. Returns NULL if it cannot. */
char *pending_create_temporary(const char *path);
/* Returns the pending place of `path`, if that exists, or else NULL. */
char *pending_find(const char *path);
/* Returns false if looking for a pending place would wait for a silent file server. */
bool pending_places_answer(void);
/* Returns whether a pending place may lie on NFS. This asks the server. */
bool pending_places_are_served(void);
/* Returns the path that a pending place stands for, or NULL if `place` is none. */
char *pending_destination(const char *place);
/* Removes the place and those above it, as far as they are empty. */
void pending_prune(const char *place);
/* Returns whether it could vanish with a container or a node while the working folder stays. */
bool pending_is_volatile(const char *place);
