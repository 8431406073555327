/* The relay serves the job's processes and no others, and its reads are not counted as the job's. */
#include "capture/relay.h"

#include "base/clock.h"
#include "capture/reaper.h"
#include "profile/relay_client.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_BYTES 1000
#define REAPED_CHILDREN 100

static const int marker = 0x5eed;
static struct job job;
static pid_t outsider;
static struct relay_client client;

static pid_t start_sleeper(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(client.socket);
        for (;;)
            pause();
    }
    return pid;
}

static void connect_anew(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    relay_serve(ends[1], &job);
    relay_client_open(&client, ends[0]);
}

static int start_job(void **state)
{
    (void)state;
    client.socket = -1;
    outsider = start_sleeper();
    job = (struct job){.stage = JOB_RUNNING, .supervisor = getpid(), .pid = start_sleeper()};
    job_add_outsider(&job, outsider);
    connect_anew();
    return 0;
}

static int end_job(void **state)
{
    (void)state;
    relay_client_close(&client);
    kill(job.pid, SIGKILL);
    kill(outsider, SIGKILL);
    return waitpid(job.pid, NULL, 0) < 0 || waitpid(outsider, NULL, 0) < 0;
}

/* Returns the answer's errno, or -1 if the relay is gone. On a busy machine an answer can be late. */
static int ask(enum relay_file file, pid_t pid, pid_t tid, int *fd)
{
    struct relay_answer answer;
    while (!relay_client_ask(&client, (struct relay_request){file, pid, tid}, &answer, fd)) {
        if (!client.is_late)
            return -1;
        usleep(1000);
    }
    return answer.error;
}

static void only_the_jobs_processes_are_served(void **state)
{
    (void)state;
    int fd, copy = 0;
    assert_int_equal(ask(RELAY_MEMORY, job.pid, job.pid, &fd), 0);
    assert_int_equal(pread(fd, &copy, sizeof(copy), (off_t)(uintptr_t)&marker), sizeof(copy));
    assert_int_equal(copy, marker);
    assert_int_equal(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDONLY);
    close(fd);
    assert_int_equal(ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd), 0);

    const pid_t others[][2] = {
        {outsider, outsider}, {getpid(), getpid()}, {job.pid, outsider}, {outsider, job.pid}, {0, 0}, {-1, -1},
        {job.pid, 0}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        for (enum relay_file file = RELAY_MEMORY; file <= RELAY_SYSTEM_CALL; file++) {
            assert_int_equal(ask(file, others[i][0], others[i][1], &fd), ENOENT);
            assert_int_equal(fd, -1);
        }
    }
}

static void a_stop_or_a_broken_request_ends_only_that_connection(void **state)
{
    (void)state;
    int fd;
    assert_int_equal(send(client.socket, "?", 1, 0), 1);
    assert_int_equal(ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd), -1);
    connect_anew();
    assert_int_equal(ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd), 0);
    relay_stop();
    assert_int_equal(clock_poll(&(struct pollfd){.fd = client.socket, .events = POLLIN}, 1, clock_monotonic() + 20), 1);
    assert_int_equal(ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd), -1);
}

static void the_jobs_reads_stay_exact_while_the_relay_reads(void **state)
{
    (void)state;
    struct reaper reaper;
    struct job reaped = {.supervisor = getpid()};
    int fd;
    assert_int_equal(ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd), 0);
    pid_t asker = fork();
    if (asker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (ask(RELAY_SYSTEM_CALL, job.pid, job.pid, &fd) == 0)
            ;
        _exit(1);
    }
    reaper_open(&reaper, &reaped);
    for (int i = 0; i < REAPED_CHILDREN; i++) {
        char bytes[READ_BYTES];
        pid_t child = fork();
        if (child == 0)
            _exit(read(open("/dev/zero", O_RDONLY), bytes, sizeof(bytes)) < 0);
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        reaper_collect(&reaper, &reaped);
    }
    kill(asker, SIGKILL);
    assert_int_equal(waitpid(asker, NULL, 0), asker);
    if (!reaped.has_total_io)
        skip();
    assert_int_equal(lround(reaped.reaped.of[USAGE_TOTAL_READ]), REAPED_CHILDREN * READ_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_the_jobs_processes_are_served, start_job, end_job),
        cmocka_unit_test_setup_teardown(a_stop_or_a_broken_request_ends_only_that_connection, start_job, end_job),
        cmocka_unit_test_setup_teardown(the_jobs_reads_stay_exact_while_the_relay_reads, start_job, end_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
