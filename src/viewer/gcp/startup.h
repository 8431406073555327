/* The VM's start-up script, and what it reports. It does that on the serial console, which gcloud can read with no SSH
 * key or firewall rule, and which still works when the VM has no network. */
#pragma once

#include "viewer/viewer.h"

#define VM_PORT 6006

/* The caller frees the result. */
char *startup_script(const struct viewer *viewer, bool keeps_on_failure);
/* Shows the script's progress until TensorBoard answers on the VM. */
int startup_wait(const struct viewer_options *options, const struct viewer *viewer, double timeout_seconds,
                 struct error *err);
