/* Makes a viewer's VM. */
#pragma once

#include "viewer/viewer.h"

/* Checks the plan and the bucket, fills `viewer`, and returns when the VM exists. */
int new_vm(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
           struct error *err);
