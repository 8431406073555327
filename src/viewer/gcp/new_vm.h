/* Makes a viewer's VM. */
#pragma once

#include "viewer/viewer.h"

/* Checks the plan and the bucket, and fills `viewer`. */
int new_vm_prepare(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                   struct error *err);
/* Returns when the VM exists. It may exist after a failure too. */
int new_vm_create(const struct viewer_options *options, const struct viewer_plan *plan, const struct viewer *viewer,
                  struct error *err);
