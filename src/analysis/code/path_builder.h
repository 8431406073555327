/* Makes a node's critical path from its profile. */
#pragma once

#include "analysis/code/critical_path.h"

/* A node without a profile gets no steps. */
void critical_path_make(struct critical_path *path, const struct node *node);
void critical_path_free(struct critical_path *path);
