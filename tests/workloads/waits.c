/* Each scene is a process with the scene's name, which waits in one way until it is killed. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;

static void *hold(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "owner");
    pthread_mutex_lock(&mutex);
    sem_post(&is_locked);
    pause();
    return NULL;
}

static pthread_t start_owner(void)
{
    pthread_t owner;
    sem_init(&is_locked, 0, 0);
    pthread_create(&owner, NULL, hold, NULL);
    sem_wait(&is_locked);
    return owner;
}

static void plain_mutex(void)
{
    start_owner();
    pthread_mutex_lock(&mutex);
}

static void wait_for_mutex_with(int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(&mutex, &attributes);
    plain_mutex();
}

static void recursive_mutex(void)
{
    wait_for_mutex_with(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
}

static void robust_mutex(void)
{
    wait_for_mutex_with(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
}

static void priority_mutex(void)
{
    wait_for_mutex_with(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
}

static void own_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);
}

static void forked_mutex(void)
{
    start_owner();
    if (fork() == 0) {
        prctl(PR_SET_NAME, "mutex_copy");
        pthread_mutex_lock(&mutex);
    }
    wait(NULL);
}

static void join(void)
{
    pthread_join(start_owner(), NULL);
}

/* The word is a locked mutex's, and a thread's id lies where the owner would. */
static void like_mutex(void)
{
    int words[10] = {2, 0, getpid()};
    syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static void shared_memory(void)
{
    sem_t *semaphore = mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(semaphore, 1, 0);
    sem_wait(semaphore);
}

static void empty_poll(void)
{
    poll(NULL, 0, 1000000);
}

static void timer(void)
{
    poll(&(struct pollfd){timerfd_create(CLOCK_MONOTONIC, 0), POLLIN}, 1, -1);
}

static void async_io(void)
{
    aio_context_t context = 0;
    struct io_event event;
    syscall(SYS_io_setup, 1, &context);
    syscall(SYS_io_getevents, context, 1, 1, &event, NULL);
}

static int never_start(void *unused)
{
    (void)unused;
    return pause();
}

static void slow_start(void)
{
    static _Alignas(16) char stack[65536];
    clone(never_start, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL);
}

static void suspend(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigsuspend(&none);
}

int main(void)
{
#define SCENE(function)     \
    {                       \
        #function, function \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        SCENE(plain_mutex),   SCENE(recursive_mutex), SCENE(robust_mutex), SCENE(priority_mutex),
        SCENE(own_mutex),     SCENE(forked_mutex),    SCENE(join),         SCENE(like_mutex),
        SCENE(shared_memory), SCENE(empty_poll),      SCENE(timer),        SCENE(async_io),
        SCENE(slow_start),    SCENE(suspend),
    };
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (fork() == 0) {
            prctl(PR_SET_NAME, scenes[i].name);
            scenes[i].run();
            return 1;
        }
    }
    wait(NULL);
    return 1;
}
