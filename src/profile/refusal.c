#include "profile/refusal.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/secrets.h"
#include "base/text.h"
#include "sensors/source.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define AS_ROOT "run jobmeter as root"

/* Where there is an `after`, the program's name comes between the two parts. */
static const struct {
    const char *before, *after, *fix;
} texts[] = {
    [REFUSAL_YAMA_ANCESTORS_ONLY] =
        {"kernel.yama.ptrace_scope is 1, and jobmeter did not start ", "",
         "start the job with jobmeter run, or have an administrator run: sysctl kernel.yama.ptrace_scope=0"},
    [REFUSAL_YAMA_ADMINISTRATORS_ONLY] = {"kernel.yama.ptrace_scope is 2, which lets only root read a process", NULL,
                                          "an administrator can run: sysctl kernel.yama.ptrace_scope=1"},
    [REFUSAL_YAMA_NOBODY] = {"kernel.yama.ptrace_scope is 3, which lets nobody read a process", NULL,
                             "an administrator can set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, and reboot"},
    [REFUSAL_NO_RELAY] = {"kernel.yama.ptrace_scope is 1, and the thread that jobmeter then needs did not start", NULL,
                          "raise the limit on threads (ulimit -u, or the cgroup's pids.max), and start a node's ranks "
                          "together from one launcher"},
    [REFUSAL_SETUID] = {"", " is a setuid or setgid program", AS_ROOT},
    [REFUSAL_OTHER_USER] = {"", " runs as another user or group", "run jobmeter as that user, or as root"},
    [REFUSAL_NOT_DUMPABLE] = {"", " is not dumpable, or has capabilities that jobmeter lacks", AS_ROOT},
    [REFUSAL_SECURITY_POLICY] = {"a security policy, such as SELinux's or AppArmor's, forbids reading ", "",
                                 "allow jobmeter the ptrace permission in that policy"},
    [REFUSAL_NO_DESCRIPTORS] = {"the job has more processes than the limit on open files lets jobmeter read", NULL,
                                "raise the hard limit on open files (ulimit -Hn)"},
    [REFUSAL_HIDEPID] = {"/proc is mounted with hidepid, which hides a process of the job", NULL,
                         "join the group that the mount's gid option names, or " AS_ROOT},
    [REFUSAL_OTHER_NAMESPACE] = {"a rank runs in another PID namespace than its node's recorder", NULL,
                                 "start all of a node's ranks in one PID namespace"},
    [REFUSAL_FOREIGN_PROCFS] = {"/proc is missing, or belongs to another PID namespace", NULL,
                                "mount this namespace's own /proc"},
};

enum refusal_cause refusal_by_yama(enum yama_limit limit)
{
    static const enum refusal_cause causes[] = {REFUSAL_NONE, REFUSAL_YAMA_ANCESTORS_ONLY,
                                                REFUSAL_YAMA_ADMINISTRATORS_ONLY, REFUSAL_YAMA_NOBODY};
    return causes[limit];
}

/* The line has the real, the effective and the saved id, and the kernel wants all three to be ours. */
static enum refusal_cause compare_ids(const char *status, const char *key, uint64_t own)
{
    const char *cursor = scan_after_key(status, key);
    uint64_t ids[3];
    if (!cursor || scan_u64s(&cursor, ids, COUNT_OF(ids)) != COUNT_OF(ids))
        return REFUSAL_NONE;
    return ids[0] != own ? REFUSAL_OTHER_USER : ids[1] != own || ids[2] != own ? REFUSAL_SETUID : REFUSAL_NONE;
}

/* Yama leaves this link alone, but the kernel's own checks are the same as for the memory. */
static bool passes_kernels_checks(pid_t tid)
{
    char path[32], target;
    snprintf(path, sizeof(path), "/proc/%d/exe", (int)tid);
    return readlink(path, &target, 1) >= 0 || (errno != EACCES && errno != EPERM);
}

struct refusal refusal_diagnose(pid_t pid, pid_t tid, enum refusal_cause otherwise)
{
    struct refusal refusal = {0};
    struct process_stat stat;
    int64_t unused;
    char status[1024] = "";
    if (!process_stat_read(pid, &stat)) {
        bool is_hidden = (errno == ENOENT || errno == EPERM) && process_cpu_nanoseconds(pid, &unused);
        return (struct refusal){is_hidden ? REFUSAL_HIDEPID : REFUSAL_NONE};
    }
    text_copy(refusal.program, sizeof(refusal.program), stat.name);
    text_make_printable(refusal.program);
    path_read_text(status, sizeof(status), "/proc/%d/status", (int)tid);
    enum refusal_cause by_user = compare_ids(status, "Uid:", geteuid());
    enum refusal_cause by_ids = by_user ? by_user : compare_ids(status, "Gid:", getegid());
    enum refusal_cause cause = passes_kernels_checks(tid) ? otherwise : by_ids ? by_ids : REFUSAL_NOT_DUMPABLE;
    /* The files of a thread that has given up its memory are root's. */
    if (process_stat_read(tid, &stat) && stat.virtual_bytes)
        refusal.cause = cause;
    return refusal;
}

char *refusal_reason(const struct refusal *refusal, enum profile_layer layer)
{
    static const char *const losses[LAYER_UNKNOWN] = {
        [LAYER_WAITS] = ", so waits lack their targets",
        [LAYER_PYTHON] = "",
        [LAYER_NATIVE] = ", so waiting threads have no native stack",
    };
    const char *after = texts[refusal->cause].after;
    bool is_partial = refusal->cause < REFUSAL_HIDEPID && (layer != LAYER_NATIVE || refusal->cause <= REFUSAL_NO_RELAY);
    char *program = secrets_mask_text(refusal->program);
    char *reason = xformat("%s%s%s%s%s%s", texts[refusal->cause].before, after ? "the program '" : "",
                           after ? program : "", after ? "'" : "", text_or(after, ""), is_partial ? losses[layer] : "");
    free(program);
    return reason;
}

const char *refusal_fix(const struct refusal *refusal)
{
    return texts[refusal->cause].fix;
}
