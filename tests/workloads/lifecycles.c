/* Processes and threads that come and go in every way. Usage: lifecycles NAME [COUNT]; the table at the end lists them.
 * Each waits for its stdin to close, in a function that is named for how it came to be. */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
/* This is long enough for the profiler to find a process in the state that it is about to leave. */
#define PAUSE_MICROSECONDS 300000

static volatile int sink;
static int count;

#define WAITER(name)                                 \
    static __attribute__((noinline)) void name(void) \
    {                                                \
        char byte;                                   \
        while (read(STDIN_FILENO, &byte, 1) > 0)     \
            ;                                        \
        sink = __LINE__;                             \
    }

WAITER(after_fork)
WAITER(after_exec)
WAITER(after_vfork)
WAITER(after_spawn)
WAITER(after_threads_exec)
WAITER(as_orphan)
WAITER(as_last_thread)
WAITER(beside_zombie)
WAITER(after_brief_threads)
WAITER(in_crowd)
WAITER(in_hiding)

static _Noreturn void become(char *name)
{
    usleep(PAUSE_MICROSECONDS);
    execv(SELF, (char *[]){"lifecycles", name, NULL});
    _exit(1);
}

static void start_thread(void *(*work)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0)
        _exit(1);
    pthread_detach(thread);
}

static void *exec_in_thread(void *unused)
{
    (void)unused;
    become("after_threads_exec");
}

static void *outlive_second_thread(void *unused)
{
    usleep(2 * PAUSE_MICROSECONDS);
    as_last_thread();
    return unused;
}

static void *outlive_main_thread(void *unused)
{
    usleep(PAUSE_MICROSECONDS);
    start_thread(outlive_second_thread);
    usleep(PAUSE_MICROSECONDS);
    return unused;
}

static void *end_soon(void *unused)
{
    usleep(2000);
    return unused;
}

static void exec_later(void)
{
    become("after_exec");
}

static void exec_from_thread(void)
{
    start_thread(exec_in_thread);
    pause();
}

static void vfork_and_exec(void)
{
    // NOLINTBEGIN(clang-analyzer-*fork,bugprone-unsafe-functions): the child's stay in its parent's memory is the
    // point.
    if (vfork() == 0)
        become("after_vfork");
    // NOLINTEND(clang-analyzer-*fork,bugprone-unsafe-functions)
}

static void spawn(void)
{
    pid_t pid;
    posix_spawn(&pid, SELF, NULL, NULL, (char *[]){"lifecycles", "after_spawn", NULL}, environ);
}

static void leave_orphan(void)
{
    if (fork() == 0)
        as_orphan();
    _exit(0);
}

static void leave_main_thread(void)
{
    start_thread(outlive_main_thread);
    pthread_exit(NULL);
}

static void keep_zombie(void)
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, "zombie");
        usleep(PAUSE_MICROSECONDS);
        _exit(0);
    }
    beside_zombie();
}

static void start_brief_threads(void)
{
    for (int i = 0; i < 300; i++) {
        start_thread(end_soon);
        usleep(1000);
    }
    after_brief_threads();
}

static void in_child(void (*work)(void))
{
    if (fork() != 0)
        return;
    work();
    while (wait(NULL) > 0)
        ;
    _exit(0);
}

static void start_family(void)
{
    void (*const members[])(void) = {after_fork,   exec_later,        exec_from_thread, vfork_and_exec,     spawn,
                                     leave_orphan, leave_main_thread, keep_zombie,      start_brief_threads};
    for (size_t i = 0; i < sizeof(members) / sizeof(*members); i++)
        in_child(members[i]);
}

static void start_crowd(void)
{
    for (int i = 0; i < count; i++)
        in_child(in_crowd);
}

/* It stays hidden for COUNT milliseconds, or with 0 until its stdin closes. */
static void hide(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    if (count)
        usleep((useconds_t)count * 1000);
    else
        in_hiding();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*work)(void);
    } jobs[] = {{"family", start_family},
                {"crowd", start_crowd},
                {"hide", hide},
                {"after_exec", after_exec},
                {"after_vfork", after_vfork},
                {"after_spawn", after_spawn},
                {"after_threads_exec", after_threads_exec}};
    count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(*jobs); i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            jobs[i].work();
            while (wait(NULL) > 0)
                ;
            return 0;
        }
    }
    fputs("lifecycles: unknown job\n", stderr);
    return 2;
}
