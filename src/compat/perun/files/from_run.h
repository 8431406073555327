/* One of our runs as perun's tree. */
#pragma once

#include "compat/perun/files/perun.h"
#include "compat/perun/files/tree.h"

/* Makes an application with this one run. Only the names, settings and filter of `request` count.
 * Without `keeps_samples` it holds only figures. Free `app` after a failure too. */
int perun_from_run(struct perun_node *app, const struct report *report, const struct perun_request *request,
                   bool keeps_samples, struct error *err);
