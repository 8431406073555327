/* Puts threads with equal stacks into one group, and the most telling groups first. */
#pragma once

#include "analysis/profile/idle.h"
#include "model/run.h"

#define FIELDS "report/stacks/listing.def"
#include "model/declare.h"

/* `keys` finds the listing's groups. Returns the thread's entry, which still lacks its age. */
struct listed_thread *groups_add_thread(struct stack_listing *listing, struct item_set *keys, const struct node *node,
                                        const struct idleness *idleness, profile_id id);
/* No thread can be added afterwards. */
void groups_finish(struct stack_listing *listing);
