/* jobmeter-profile: the profiler with its native layer, which needs libdw. */
#include "base/libexec.h"
#include "capture/profiler/protocol.h"
#include "capture/profiler/server.h"
#include "libexec/profile/unwinder.h"

int main(int argc, char **argv)
{
    json_decref(libexec_begin(argc, argv, NULL));
    profiler_serve(PROFILER_SOCKET, true, &libdw_layer);
}
