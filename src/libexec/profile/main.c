/* jobmeter-profile: the profiler with its native layer, which needs libdw. */
#include "base/helper.h"
#include "base/libexec.h"
#include "capture/profiler/protocol.h"
#include "capture/profiler/server.h"
#include "libexec/profile/unwinder.h"

/* This is many times the usual need. A library that runs away must fail before the job lacks memory. */
#define MOST_DATA_BYTES ((rlim_t)256 << 20)

int main(int argc, char **argv)
{
    json_decref(libexec_begin(argc, argv, NULL));
#ifndef __SANITIZE_ADDRESS__
    helper_lower_limit(RLIMIT_DATA, MOST_DATA_BYTES);
#endif
    profiler_serve(PROFILER_SOCKET, true, &libdw_layer);
}
