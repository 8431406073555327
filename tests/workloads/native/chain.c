/* Stays in a known chain of calls until it is killed. Usage: chain SCENE run|block */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))
/* This keeps the call before it from becoming a jump. */
#define AFTER_CALL() (work++)

void enter_library(void (*callback)(void));

static volatile unsigned long work, size = 600;
static volatile bool is_running, stays = true;
static char **arguments;

OWN_FRAME static void stay(void)
{
    char byte;
    while (stays && is_running)
        work++;
    if (stays && read(STDIN_FILENO, &byte, 1) <= 0) /* Line of stay. */
        _exit(0);
    AFTER_CALL();
}

__attribute__((always_inline)) static inline void inlined(void)
{
    stay(); /* Line of inlined. */
    AFTER_CALL();
}

OWN_FRAME static void middle(void)
{
    volatile char locals[5000];
    locals[size] = 1;
    inlined(); /* Line of middle. */
    work += (unsigned long)locals[size];
}

static void plain(void)
{
    middle(); /* Line of plain. */
    AFTER_CALL();
}

OWN_FRAME static void with_alloca(size_t bytes)
{
    volatile char *array = alloca(bytes);
    char byte;
    array[0] = 1;
    if (stays && read(STDIN_FILENO, &byte, 1) <= 0)
        _exit(0);
    work += (unsigned long)array[0];
}

static void dynamic(void)
{
    with_alloca(size);
    AFTER_CALL();
}

OWN_FRAME static void earlier_caller(void)
{
    volatile char locals[200];
    locals[0] = 1;
    with_alloca(size / 32);
    work += (unsigned long)locals[0];
}

/* The array of the second call covers the return address of the first. */
static void stale(void)
{
    stays = false;
    earlier_caller();
    stays = true;
    with_alloca(size);
    AFTER_CALL();
}

/* Two of the arguments go on the stack. */
static void pushed(void)
{
    while (syscall(SYS_read, STDIN_FILENO, &(char){0}, 1, work, work, work, work) > 0)
        AFTER_CALL();
    _exit(0);
}

static void handler(int number)
{
    (void)number;
    stay();
    AFTER_CALL();
}

static void signalled(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    AFTER_CALL();
}

static void *in_thread(void *argument)
{
    stay();
    AFTER_CALL();
    return argument;
}

static void threaded(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    AFTER_CALL();
}

OWN_FRAME static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        stay();
    AFTER_CALL();
}

static void deep(void)
{
    recurse(300);
    AFTER_CALL();
}

static void timing(void)
{
    for (struct timespec now; stays;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The generated code calls its argument. */
static void generated(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    __builtin___clear_cache(page, page + sizeof(code));
    if (mprotect(page, sizeof(code), PROT_READ | PROT_EXEC) == 0)
        ((void (*)(void (*)(void)))page)(stay);
    AFTER_CALL();
}

#ifndef WITHOUT_DLOPEN
/* It loads the library once a byte has come, and with one more argument moves that file over it. */
static void loaded(void)
{
    char byte;
    void *library = read(STDIN_FILENO, &byte, 1) == 1 ? dlopen(arguments[3], RTLD_NOW) : NULL;
    if (library && (!arguments[4] || rename(arguments[4], arguments[3]) == 0))
        ((__typeof__(&enter_library))dlsym(library, "enter_library"))(stay);
    AFTER_CALL();
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"plain", plain},   {"dynamic", dynamic},     {"stale", stale},
        {"pushed", pushed}, {"signalled", signalled}, {"threaded", threaded},
        {"deep", deep},     {"timing", timing},       {"generated", generated},
#ifndef WITHOUT_DLOPEN
        {"loaded", loaded},
#endif
    };
    arguments = argv;
    is_running = argc > 2 && strcmp(argv[2], "run") == 0;
    for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(*scenes); i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].play(); /* Line of main. */
    return 1;
}
