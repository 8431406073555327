/* The profiler's own process, which ticks and hands over its slices. A read of /proc can block and a library can crash,
 * so it is not the recorder. */
#pragma once

#include "profile/native.h"

/* `native` may be NULL. Without `wants_stacks`, only the waits are found. */
_Noreturn void profiler_serve(int socket, bool wants_stacks, const struct native_layer *native);
