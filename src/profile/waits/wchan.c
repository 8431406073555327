#include "profile/waits/wchan.h"

#include "base/text.h"

/*
 * Each name is the start of a function's, without leading underscores, and the first match holds. The function that
 * shows depends on the kernel's version and on what its compiler inlined, so callers are listed too.
 */
static const struct wchan_rule {
    enum wait_kind kind;
    const char *target;
    const char *const *names;
} rules[] = {
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
    {WAIT_LOCK, "", NAMES("futex_", "do_futex", "rt_mutex_wait_proxy_lock", "rt_mutex_schedule")},
    {WAIT_LOCK, "a file lock",
     NAMES("locks_lock_inode_wait", "flock_lock_inode_wait", "posix_lock_inode_wait", "do_lock_file_wait",
           "fcntl_setlk", "nlmclnt_block", "nlmclnt_wait", "nfs4_retry_setlk", "ldlm_flock_completion_ast")},
    {WAIT_LOCK, "a System V semaphore", NAMES("do_semtimedop")},
    {WAIT_SLEEP, "", NAMES("hrtimer_nanosleep", "do_nanosleep", "common_nsleep", "do_cpu_nanosleep", "timerfd_read")},
    {WAIT_PIPE, "", NAMES("pipe_", "anon_pipe_", "fifo_", "wait_for_partner", "wait_for_space", "ipipe_", "opipe_")},
    {WAIT_PIPE, "a System V message queue", NAMES("do_msgrcv", "do_msgsnd", "ksys_msgsnd")},
    {WAIT_PIPE, "a POSIX message queue", NAMES("wq_sleep", "do_mq_timed")},
    {WAIT_PIPE, "a UNIX socket", NAMES("unix_stream_read", "unix_stream_data_wait", "unix_dgram_recvmsg")},
    {WAIT_NETWORK, "",
     NAMES("sk_wait_data", "sk_stream_wait_", "inet_csk_accept", "inet_csk_wait_for_connect", "inet_stream_connect",
           "inet_wait_for_connect", "tcp_", "udp_", "unix_wait_for_peer", "ib_uverbs_")},
    /* UNIX sockets and those of the network share these, and terminals and TCP the last. */
    {WAIT_OTHER, "a socket", NAMES("skb_wait_for_more_packets", "sock_alloc_send_pskb", "sock_wait_for_wmem")},
    {WAIT_OTHER, "a socket or a terminal", NAMES("wait_woken")},
    {WAIT_CHILD, "", NAMES("kernel_wait4", "kernel_waitid")},
    {WAIT_CHILD, STARTING_CHILD_TARGET, NAMES("wait_for_vfork_done", "kernel_clone", "do_fork")},
    {WAIT_TERMINAL, "", NAMES("n_tty_", "tty_")},
    {WAIT_GPU, "", NAMES("nvidia_", "nv_", "uvm_", "os_acquire_", "kfd_", "amdgpu_", "drm_", "dma_fence_", "i915_")},
    {WAIT_STORAGE, "asynchronous I/O", NAMES("read_events", "do_io_getevents")},
    {WAIT_STORAGE, "",
     NAMES("io_schedule", "folio_wait_", "folio_lock", "wait_on_page_", "lock_page", "wait_on_buffer", "lock_buffer",
           "filemap_", "generic_file_", "balance_dirty_pages", "wb_wait_for_completion", "sync_inodes_sb", "blk_",
           "blkdev_", "submit_bio", "bio_await", "rq_qos_wait", "wbt_wait", "iomap_", "dio_await", "blockdev_direct_IO",
           "do_blockdev_direct_IO", "inode_dio_wait", "swap_read", "jbd2_", "wait_transaction_locked",
           "do_get_write_access", "ext4_", "xfs_", "xlog_", "btrfs_", "f2fs_", "zfs_", "zio_", "txg_", "nfs",
           "rpc_wait_bit_killable", "rpc_execute", "request_wait_answer", "fuse_simple_request", "fuse_get_req",
           "ptlrpc_", "cl_sync_io_wait", "osc_", "ll_", "ldlm_", "ceph_", "cifs_", "p9_client_rpc",
           "d_alloc_parallel")},
    {WAIT_OTHER, WCHAN_POLL_TARGET,
     NAMES("poll_schedule_timeout", "do_sys_poll", "do_poll", "do_restart_poll", "do_select", "core_sys_select")},
    {WAIT_OTHER, "epoll", NAMES("ep_poll", "do_epoll_")},
    {WAIT_OTHER, "io_uring",
     NAMES("io_cqring_wait", "do_sys_io_uring_enter", "io_wq_worker", "io_wqe_worker", "io_sq_")},
    {WAIT_OTHER, "an eventfd", NAMES("eventfd_")},
    {WAIT_OTHER, "an eventfd or a timer", NAMES("do_wait_intr")},
    {WAIT_OTHER, "a signal",
     NAMES("sigsuspend", "do_sigtimedwait", "signalfd_", "do_sys_pause", "x64_sys_pause", "ia32_sys_pause")},
    {WAIT_OTHER, "a lock in the kernel",
     NAMES("rwsem_", "call_rwsem_", "mutex_lock", "lock_mm_and_find_vma", "vm_mmap_pgoff", "vma_start_write")},
    {WAIT_OTHER, "a page fault that a program serves", NAMES("handle_userfault")},
    {WAIT_OTHER, "frozen", NAMES("refrigerator", "do_freezer_trap")},
#undef NAMES
};

static const struct wchan_rule *find_rule(const char *function)
{
    /* Longer names that start like this one have nothing to do with children. */
    if (text_equal(function, "do_wait"))
        function = "kernel_wait4";
    while (*function == '_')
        function++;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        for (const char *const *name = rules[i].names; *name; name++)
            if (text_starts_with(function, *name))
                return &rules[i];
    return NULL;
}

enum wait_kind wchan_kind(const char *function)
{
    const struct wchan_rule *rule = find_rule(function);
    return rule ? rule->kind : WAIT_NONE;
}

void describe_by_wchan(struct query *query, struct wait *wait)
{
    const char *function = query_wchan(query);
    const struct wchan_rule *rule = find_rule(function);
    if (rule)
        wait_set(wait, rule->kind, "%s", rule->target);
    else if (text_equal(function, "0"))
        wait_set(wait, WAIT_OTHER, "unknown");
    else
        wait_set(wait, WAIT_OTHER, "the kernel's %s", function);
    /* A thread that was only just falling asleep shows no function. */
    wait->may_change = !rule;
}

bool is_waiting_for_fifo(struct query *query)
{
    /* Such a wait can always be interrupted, so most waits for a file need no look at the function. */
    return query_state(query) != 'D' && wchan_kind(query_wchan(query)) == WAIT_PIPE;
}
