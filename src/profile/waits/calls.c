#include "profile/waits/calls.h"

#include <sys/syscall.h>

/* Older headers lack these calls, which have the same numbers on every architecture. */
enum {
    CALL_IO_URING_ENTER = 426,
    CALL_OPENAT2 = 437,
    CALL_FACCESSAT2 = 439,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
};

// clang-format off
#define PLAIN(wait_kind, text) {.kind = (wait_kind), .target = (text)}
#define TIMED(wait_kind, text, place) {.kind = (wait_kind), .target = (text), .time_limit = (place)}
#define DESCRIPTOR {describe_descriptor_call, 0}
#define WRITTEN_DESCRIPTOR {describe_descriptor_call, 0, .writes = true}
#define OPEN_FILE {describe_file_call, 0}
#define PATH {describe_path_call, 0, NO_ARGUMENT}
#define PATH_AT {describe_path_call, 1, 0}
// clang-format on

static const struct call_rule rules[] = {
    [SYS_futex] = {describe_futex, .time_limit = 3},
    [CALL_FUTEX_WAITV] = TIMED(WAIT_LOCK, "", 3),
    [CALL_FUTEX_WAIT] = TIMED(WAIT_LOCK, "", 4),
    [SYS_flock] = {describe_flock, 0},
    [SYS_fcntl] = {describe_fcntl, 0},
    [SYS_semop] = PLAIN(WAIT_LOCK, "a System V semaphore"),
    [SYS_semtimedop] = TIMED(WAIT_LOCK, "a System V semaphore", 3),

    [SYS_nanosleep] = PLAIN(WAIT_SLEEP, ""),
    [SYS_clock_nanosleep] = PLAIN(WAIT_SLEEP, ""),

    [SYS_ppoll] = {describe_poll, NO_ARGUMENT, 2},
    [SYS_pselect6] = {describe_select, NO_ARGUMENT, 4},
    [SYS_epoll_pwait] = {describe_epoll, 3, NO_ARGUMENT},
    [CALL_EPOLL_PWAIT2] = {describe_epoll, NO_ARGUMENT, 3},

    [SYS_read] = DESCRIPTOR,
    [SYS_readv] = DESCRIPTOR,
    [SYS_preadv2] = DESCRIPTOR,
    [SYS_write] = WRITTEN_DESCRIPTOR,
    [SYS_writev] = WRITTEN_DESCRIPTOR,
    [SYS_pwritev2] = WRITTEN_DESCRIPTOR,
    [SYS_vmsplice] = DESCRIPTOR,
    [SYS_ioctl] = DESCRIPTOR,
    [SYS_accept] = DESCRIPTOR,
    [SYS_accept4] = DESCRIPTOR,
    [SYS_recvfrom] = DESCRIPTOR,
    [SYS_recvmsg] = DESCRIPTOR,
    [SYS_recvmmsg] = DESCRIPTOR,
    [SYS_sendto] = WRITTEN_DESCRIPTOR,
    [SYS_sendmsg] = WRITTEN_DESCRIPTOR,
    [SYS_sendmmsg] = WRITTEN_DESCRIPTOR,
    [SYS_connect] = {describe_connect, 0},
    [SYS_sendfile] = {describe_transfer, 1, 0},
    [SYS_splice] = {describe_transfer, 0, 2},
    [SYS_tee] = {describe_transfer, 0, 1},
    [SYS_copy_file_range] = {describe_transfer, 0, 2},
    [SYS_msgrcv] = PLAIN(WAIT_PIPE, "a System V message queue"),
    [SYS_msgsnd] = PLAIN(WAIT_PIPE, "a System V message queue"),
    [SYS_mq_timedreceive] = PLAIN(WAIT_PIPE, "a POSIX message queue"),
    [SYS_mq_timedsend] = PLAIN(WAIT_PIPE, "a POSIX message queue"),

    [SYS_pread64] = OPEN_FILE,
    [SYS_preadv] = OPEN_FILE,
    [SYS_pwrite64] = OPEN_FILE,
    [SYS_pwritev] = OPEN_FILE,
    [SYS_fsync] = OPEN_FILE,
    [SYS_fdatasync] = OPEN_FILE,
    [SYS_sync_file_range] = OPEN_FILE,
    [SYS_syncfs] = OPEN_FILE,
    [SYS_fallocate] = OPEN_FILE,
    [SYS_ftruncate] = OPEN_FILE,
    [SYS_fadvise64] = OPEN_FILE,
    [SYS_readahead] = OPEN_FILE,
    [SYS_lseek] = OPEN_FILE,
    [SYS_getdents64] = OPEN_FILE,
    [SYS_fstat] = OPEN_FILE,
    [SYS_fstatfs] = OPEN_FILE,
    [SYS_fchmod] = OPEN_FILE,
    [SYS_fchown] = OPEN_FILE,
    [SYS_fgetxattr] = OPEN_FILE,
    [SYS_fsetxattr] = OPEN_FILE,
    [SYS_msync] = {describe_mapped_file, 0},
    [SYS_sync] = PLAIN(WAIT_STORAGE, "all file systems"),
    [SYS_io_submit] = PLAIN(WAIT_STORAGE, "asynchronous I/O"),
    [SYS_io_getevents] = PLAIN(WAIT_STORAGE, "asynchronous I/O"),
    [SYS_io_pgetevents] = PLAIN(WAIT_STORAGE, "asynchronous I/O"),
    /* Its requests may be for files, sockets or timers, and lie in memory that is shared with the kernel. */
    [CALL_IO_URING_ENTER] = PLAIN(WAIT_OTHER, "io_uring"),

    [SYS_openat] = PATH_AT,
    [CALL_OPENAT2] = PATH_AT,
    [SYS_newfstatat] = PATH_AT,
    [SYS_statx] = PATH_AT,
    [SYS_faccessat] = PATH_AT,
    [CALL_FACCESSAT2] = PATH_AT,
    [SYS_readlinkat] = PATH_AT,
    [SYS_mkdirat] = PATH_AT,
    [SYS_mknodat] = PATH_AT,
    [SYS_unlinkat] = PATH_AT,
    [SYS_renameat] = PATH_AT,
    [SYS_renameat2] = PATH_AT,
    [SYS_linkat] = PATH_AT,
    [SYS_symlinkat] = {describe_path_call, 2, 1},
    [SYS_fchmodat] = PATH_AT,
    [SYS_fchownat] = PATH_AT,
    [SYS_utimensat] = PATH_AT,
    [SYS_execve] = PATH,
    [SYS_chdir] = PATH,
    [SYS_truncate] = PATH,
    [SYS_statfs] = PATH,
    [SYS_getxattr] = PATH,
    [SYS_lgetxattr] = PATH,
    [SYS_listxattr] = PATH,
    [SYS_llistxattr] = PATH,

    [SYS_wait4] = {describe_wait4},
    [SYS_waitid] = {describe_waitid},
    [SYS_clone] = {describe_clone},
    [SYS_rt_sigsuspend] = {describe_sigsuspend},
    [SYS_rt_sigtimedwait] = PLAIN(WAIT_OTHER, "a signal"),
    [SYS_getrandom] = PLAIN(WAIT_OTHER, "random numbers"),

#ifdef __x86_64__
    [SYS_poll] = {describe_poll, 2, NO_ARGUMENT},
    [SYS_select] = {describe_select, NO_ARGUMENT, 4},
    [SYS_epoll_wait] = {describe_epoll, 3, NO_ARGUMENT},
    [SYS_getdents] = OPEN_FILE,
    [SYS_open] = PATH,
    [SYS_creat] = PATH,
    [SYS_stat] = PATH,
    [SYS_lstat] = PATH,
    [SYS_access] = PATH,
    [SYS_readlink] = PATH,
    [SYS_mkdir] = PATH,
    [SYS_rmdir] = PATH,
    [SYS_unlink] = PATH,
    [SYS_rename] = PATH,
    [SYS_link] = PATH,
    [SYS_symlink] = {describe_path_call, 1, NO_ARGUMENT},
    [SYS_chmod] = PATH,
    [SYS_chown] = PATH,
    [SYS_vfork] = {describe_vfork},
    [SYS_pause] = PLAIN(WAIT_OTHER, "a signal"),
#endif
};

bool call_has_native_number(const struct system_call *call)
{
    /* A 64-bit program may have its code in the lowest 4 GiB, but hardly its stack too. */
    return call->state == CALL_BLOCKED && (call->pc | call->sp) > UINT32_MAX;
}

const struct call_rule *call_rule_find(const struct system_call *call)
{
    if (!call_has_native_number(call) || (size_t)call->number >= COUNT_OF(rules))
        return NULL;
    const struct call_rule *rule = &rules[call->number];
    return rule->describe || rule->kind != WAIT_NONE ? rule : NULL;
}

bool call_has_time_limit(const struct call_rule *rule, const uint64_t *arguments)
{
    return rule->time_limit && arguments[rule->time_limit];
}
