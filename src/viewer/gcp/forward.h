/* The SSH port forward to a VM. It stays in the background behind a proxy, and is known again by ssh's control socket.
 */
#pragma once

#include "viewer/viewer.h"

/* Returns the port on this machine, or 0 if no forward is open. */
int forward_port(const struct viewer *viewer);
/* Returns the port, or -1. */
int forward_open(const struct viewer_options *options, const struct viewer *viewer, const struct viewer_route *route,
                 struct error *err);
int forward_close(const struct viewer_options *options, const struct viewer *viewer, struct error *err);
