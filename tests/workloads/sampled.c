/* Jobs for the profile to watch. Usage: sampled MODE SECONDS [NUMBER]. A mode that prints gives one line of JSON. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static double end;
static long number;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static NAMED void compute(double seconds)
{
    for (double stop = now() + seconds; now() < stop;)
        for (volatile int i = 0; i < 2000; i++)
            continue;
}

static NAMED void read_zeros(double seconds)
{
    static char bytes[64 << 20];
    static int zeros = -1;
    if (zeros < 0)
        zeros = open("/dev/zero", O_RDONLY);
    for (double stop = now() + seconds; now() < stop;)
        if (read(zeros, bytes, (size_t)number) < 0)
            exit(1);
}

/* NUMBER is the size of each read, and half of the time goes to them. */
static void calls(void)
{
    while (now() < end) {
        compute(0.002);
        read_zeros(0.002);
    }
}

static double runnable_seconds(void)
{
    char text[96] = "", *rest;
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof(text) - 1) <= 0)
        exit(1);
    close(fd);
    double ran = strtod(text, &rest);
    return (ran + strtod(rest, NULL)) * 1e-9;
}

/* Each nap takes NUMBER microseconds, and the work between two a ninth of that. */
static void naps(void)
{
    double start = now(), before = runnable_seconds();
    while (now() < end) {
        compute((double)number * 1e-6 / 9);
        usleep((useconds_t)number);
    }
    printf("{\"running\": %f}\n", (runnable_seconds() - before) / (now() - start));
}

static void ping_pong(void)
{
    int there[2], back[2];
    char byte = 0;
    long turns = 0;
    if (pipe(there) != 0 || pipe(back) != 0)
        exit(1);
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            continue;
        _exit(0);
    }
    while (now() < end && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
        turns++;
    printf("{\"turns\": %ld}\n", turns);
}

static void *idle_thread(void *unused)
{
    pause();
    return unused;
}

static void *busy_thread(void *unused)
{
    compute(end - now());
    return unused;
}

static void run_threads(void *(*work)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    for (long i = 0; i < number; i++)
        if (pthread_create(&thread, &attributes, work, NULL) != 0)
            exit(1);
    while (now() < end)
        usleep(20000);
}

static void idle(void)
{
    run_threads(idle_thread);
}

static void busy(void)
{
    run_threads(busy_thread);
}

/* Each child lives for NUMBER microseconds, and another starts every two milliseconds. */
static void storm(void)
{
    while (now() < end) {
        if (fork() == 0) {
            usleep((useconds_t)number);
            _exit(0);
        }
        usleep(2000);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}

/* Unlike most calls, epoll_wait fails with EINTR after any stop, even one that runs no handler. */
static void epoll_loop(void)
{
    struct epoll_event event;
    int epoll = epoll_create1(0), interrupted = 0, pending = 0;
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    while (now() < end) {
        compute(0.001);
        interrupted += epoll_wait(epoll, &event, 1, 4) < 0 && errno == EINTR;
    }
    sigpending(&signals);
    for (int signal = 1; signal < NSIG; signal++)
        pending += sigismember(&signals, signal) == 1;
    printf("{\"interrupted\": %d, \"signals\": %d}\n", interrupted, pending);
}

/* The child sleeps beneath pages of stack that it shares with its parent, and then counts those that are its own. */
static NAMED void share_stack(void)
{
    enum {
        BYTES = 28672,
        IS_EXCLUSIVE = 56
    };
    volatile char bytes[BYTES];
    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = 1;
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    while (now() < end)
        usleep(100000);
    uintptr_t size = (uintptr_t)getpagesize(), start = (uintptr_t)bytes;
    int map = open("/proc/self/pagemap", O_RDONLY), shared = 0, copied = 0;
    uint64_t entry;
    for (uintptr_t page = start / size + 1; page < (start + BYTES) / size; page++)
        if (pread(map, &entry, sizeof(entry), (off_t)(page * sizeof(entry))) == sizeof(entry))
            ++*(entry >> IS_EXCLUSIVE & 1 ? &copied : &shared);
    printf("{\"shared\": %d, \"copied\": %d}\n", shared, copied);
}

/* Two processes on one CPU hand it back and forth, as MPI's ranks do while they spin. */
static NAMED void take_turns(void)
{
    pid_t child = fork();
    while (now() < end)
        sched_yield();
    if (child > 0)
        waitpid(child, NULL, 0);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"calls", calls},      {"naps", naps},        {"ping-pong", ping_pong},
                 {"idle", idle},        {"busy", busy},        {"storm", storm},
                 {"epoll", epoll_loop}, {"fork", share_stack}, {"yield", take_turns}};
    for (size_t i = 0; count > 2 && i < sizeof(modes) / sizeof(*modes); i++) {
        if (strcmp(words[1], modes[i].name) == 0) {
            end = now() + strtod(words[2], NULL);
            number = count > 3 ? strtol(words[3], NULL, 10) : 0;
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
