#include "profile/yama.h"

#include "sensors/source.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SCOPE_FILE "/sys/kernel/yama/ptrace_scope"

static bool may_trace_any_process(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
}

enum yama_limit yama_limit(const char *procfs)
{
    uint64_t scope;
    if (!path_read_u64(&scope, "%s" SCOPE_FILE, procfs) && !path_read_u64(&scope, "/proc" SCOPE_FILE))
        return YAMA_NO_LIMIT;
    if (scope >= YAMA_NOBODY)
        return YAMA_NOBODY;
    return may_trace_any_process() ? YAMA_NO_LIMIT : (enum yama_limit)scope;
}
