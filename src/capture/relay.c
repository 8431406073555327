#include "capture/relay.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "profile/relay_protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define STACK_BYTES (256 << 10)
#define KEPT_FILES 256
#define ANSWERS_A_CPU_REPORT 16

/* An open file stays bound to its thread, so that thread's descent is checked only once. */
struct kept_file {
    pid_t pid, tid; /* These are 0 for a free place. */
    int fd;
};

/* All this belongs to the thread. */
static struct {
    int orders, socket;
    struct job job;
    struct kept_file kept[KEPT_FILES];
    rlim_t descriptor_limit;
    unsigned answers;
    double cpu_reported;
} relay = {.socket = -1};

static int orders = -1;
static atomic_int io_file = -1;

static bool is_the_jobs(pid_t pid)
{
    int64_t unused;
    pid_t branch = process_child_leading_to(relay.job.supervisor, pid);
    /* A thread's id would pass for a process that is no outsider. */
    return branch && !job_excludes(&relay.job, branch) && process_cpu_nanoseconds(pid, &unused);
}

static int open_file(const struct relay_request *request, const char *name)
{
    char path[64];
    if (!is_the_jobs(request->pid)) {
        errno = ENOENT;
        return -1;
    }
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", (int)request->pid, (int)request->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void forget(struct kept_file *kept)
{
    if (kept->tid)
        close(kept->fd);
    *kept = (struct kept_file){0};
}

/* Returns an errno, or 0. */
static int read_system_call(const struct relay_request *request, char *text)
{
    struct kept_file *kept = &relay.kept[(unsigned)request->tid % KEPT_FILES];
    if (!kept->tid || kept->tid != request->tid || kept->pid != request->pid) {
        forget(kept);
        int fd = open_file(request, "syscall");
        if (fd < 0)
            return errno;
        *kept = (struct kept_file){request->pid, request->tid, fd};
    }
    ssize_t size = pread(kept->fd, text, SYSTEM_CALL_TEXT_SIZE - 1, 0);
    int error = size < 0 ? errno : size ? 0 : ESRCH;
    /* The supervisor's own work must never lack a descriptor. */
    if (error || (rlim_t)kept->fd >= relay.descriptor_limit / 2)
        forget(kept);
    return error;
}

static double take_cpu_seconds(void)
{
    struct timespec used;
    if (++relay.answers % ANSWERS_A_CPU_REPORT || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) < 0)
        return 0;
    double before = relay.cpu_reported;
    relay.cpu_reported = (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
    return relay.cpu_reported - before;
}

static void hang_up(void)
{
    if (relay.socket >= 0)
        close(relay.socket);
    relay.socket = -1;
    for (size_t i = 0; i < KEPT_FILES; i++)
        forget(&relay.kept[i]);
}

static void answer_request(void)
{
    struct relay_request request;
    struct relay_answer answer = {0};
    int memory = -1;
    if (recv(relay.socket, &request, sizeof(request), MSG_DONTWAIT) != sizeof(request)) {
        hang_up();
        return;
    }
    if (request.file == RELAY_SYSTEM_CALL)
        answer.error = read_system_call(&request, answer.text);
    else if ((memory = open_file(&request, "mem")) < 0)
        answer.error = errno;
    answer.cpu_seconds = take_cpu_seconds();
    if (!message_send(relay.socket, &(struct iovec){&answer, sizeof(answer)}, 1, memory, MSG_DONTWAIT))
        hang_up();
    if (memory >= 0)
        close(memory);
}

static void *serve(void *unused)
{
    struct rlimit files = {0};
    prctl(PR_SET_NAME, "jm-relay");
    getrlimit(RLIMIT_NOFILE, &files);
    relay.descriptor_limit = files.rlim_cur;
    io_file = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    for (;;) {
        struct pollfd descriptors[] = {{.fd = relay.orders, .events = POLLIN}, {.fd = relay.socket, .events = POLLIN}};
        clock_poll(descriptors, COUNT_OF(descriptors), INFINITY);
        if (descriptors[0].revents) {
            hang_up();
            message_receive(relay.orders, &relay.job, sizeof(relay.job), &relay.socket, 0);
        } else if (descriptors[1].revents) {
            answer_request();
        }
    }
    return unused;
}

/* The thread never ends, since its reads would then pass into the counters from which the reaper takes the job's. */
static void start_thread(void)
{
    int ends[2];
    pthread_t thread;
    pthread_attr_t attributes;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    relay.orders = ends[1];
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, serve, NULL) == 0) {
        orders = ends[0];
    } else {
        close(ends[0]);
        close(ends[1]);
    }
    pthread_attr_destroy(&attributes);
}

static void send_order(struct job job, int socket)
{
    message_send(orders, &(struct iovec){&job, sizeof(job)}, 1, socket, MSG_DONTWAIT);
}

void relay_serve(int socket, const struct job *job)
{
    if (job->kind == JOB_LAUNCHED && job->stage == JOB_RUNNING) {
        if (orders < 0)
            start_thread();
        send_order(*job, socket);
    }
    close(socket);
}

void relay_stop(void)
{
    send_order((struct job){0}, -1);
}

int relay_io_file(void)
{
    return io_file;
}
