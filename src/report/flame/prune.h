/* Makes a call tree smaller, and loses none of its time. */
#pragma once

#include "report/flame/call_tree.h"

/* At most `count` stacks stay. Each that stays may get a mark for its callees that do not. */
void call_tree_prune(struct call_tree *tree, size_t count);
