/* Jobs whose use is known. Usage: known_use NAME NUMBER...; the table at the end lists them. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MB 1000000.0

static double argument[4];

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void nap(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static void burn_for(double seconds)
{
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + seconds; read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 20000; i++)
            ;
}

static char *touch(double megabytes, int sharing)
{
    size_t size = (size_t)(megabytes * MB);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    return memset(memory, 1, size);
}

static void wait_for_children(void)
{
    while (wait(NULL) > 0)
        ;
}

static void print_cpu_seconds(double others)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    printf("%f\n", others + read_clock(CLOCK_PROCESS_CPUTIME_ID) +
                       (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
                       (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6);
}

/* Runs `prepare` in this process and in count - 1 children, and holds them all once each is through with it. */
static void in_processes(int count, void (*prepare)(void), double seconds)
{
    int gate[2];
    char none;
    if (pipe(gate) < 0)
        abort();
    pid_t child = 1;
    for (int i = 1; i < count && child; i++)
        child = fork();
    if (prepare)
        prepare();
    close(gate[1]);
    if (read(gate[0], &none, 1) != 0)
        abort();
    nap(seconds);
    if (!child)
        _exit(0);
    wait_for_children();
}

static void burn(void)
{
    burn_for(argument[0]);
    print_cpu_seconds(0);
}

static void children(void)
{
    for (int i = 0; i < (int)argument[0]; i++) {
        if (fork() == 0) {
            burn_for(argument[1]);
            _exit(0);
        }
        wait(NULL);
    }
    print_cpu_seconds(0);
}

static void unreaped_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    children();
    nap(0.3);
}

static void unwaited_children(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
    children();
    nap(argument[2]);
}

/* A daemon burns, tells how much, and lingers for argument[1]. */
static void orphan(void)
{
    int report[2];
    double used[2] = {0};
    if (pipe(report) < 0)
        abort();
    if (fork() == 0) {
        if (setsid() < 0 || fork() != 0)
            _exit(0);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        burn_for(argument[0]);
        used[0] = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        used[1] = getpid();
        if (write(report[1], used, sizeof(used)) > 0)
            nap(argument[1]);
        _exit(0);
    }
    wait(NULL);
    if (read(report[0], used, sizeof(used)) < 0)
        abort();
    nap(0.1);
    print_cpu_seconds(used[0]);
    printf("%.0f\n", used[1]);
}

static char *common;

static void read_common(void)
{
    for (size_t i = 0; i < (size_t)(argument[0] * MB); i += 4096)
        (void)((volatile char *)common)[i];
}

static void write_common(void)
{
    memset(common, 2, (size_t)(argument[0] * MB));
}

static void touch_own(void)
{
    touch(argument[0], MAP_PRIVATE);
}

static void inherited(void)
{
    common = touch(argument[0], MAP_PRIVATE);
    in_processes((int)argument[1], read_common, argument[2]);
}

static void shared(void)
{
    common = touch(argument[0], MAP_SHARED);
    in_processes((int)argument[1], read_common, argument[2]);
}

static void copied(void)
{
    common = touch(argument[0], MAP_PRIVATE);
    in_processes((int)argument[1], write_common, argument[2]);
}

static void separate(void)
{
    in_processes((int)argument[1], touch_own, argument[2]);
}

static void spike(void)
{
    munmap(touch(argument[0], MAP_PRIVATE), (size_t)(argument[0] * MB));
    nap(argument[1]);
}

/* The gate makes the peak certain, however the processes are scheduled. */
static void burst_at_once(bool stays)
{
    int full[2];
    char none;
    size_t size = (size_t)(argument[0] * MB);
    if (pipe(full) < 0)
        abort();
    for (int i = 0; i < (int)argument[1]; i++) {
        if (fork() != 0)
            continue;
        char *memory = touch(argument[0], MAP_PRIVATE);
        close(full[1]);
        if (read(full[0], &none, 1) != 0)
            abort();
        munmap(memory, size);
        nap(stays ? argument[2] : 0);
        _exit(0);
    }
    close(full[1]);
    wait_for_children();
    nap(stays ? 0 : argument[2]);
}

static void burst(void)
{
    burst_at_once(false);
}

static void burst_and_stay(void)
{
    burst_at_once(true);
}

static void vforked(void)
{
    touch(argument[0], MAP_PRIVATE);
    // NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions): the case under test.
    if (vfork() == 0) {
        nap(argument[1]);
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork,bugprone-unsafe-functions)
    wait_for_children();
}

static void idle(void)
{
    in_processes((int)argument[0], NULL, argument[1]);
}

static void *burn_in_thread(void *unused)
{
    burn_for(argument[1]);
    return unused;
}

static void threads(void)
{
    pthread_t ids[256];
    int count = (int)argument[0] % 256;
    for (int i = 0; i < count; i++)
        pthread_create(&ids[i], NULL, burn_in_thread, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
    print_cpu_seconds(0);
}

static void *hold_in_thread(void *unused)
{
    nap(0.1);
    touch(argument[0], MAP_PRIVATE);
    nap(argument[1]);
    return unused;
}

static void without_main_thread(void)
{
    pthread_t id;
    pthread_create(&id, NULL, hold_in_thread, NULL);
    pthread_exit(NULL);
}

static void lifetime(void)
{
    double start = read_clock(CLOCK_MONOTONIC);
    nap(argument[0]);
    printf("%f\n", read_clock(CLOCK_MONOTONIC) - start);
}

/* Prints "ready", then the number and value of each signal that it gets, until SIGRTMAX. */
static void signals(void)
{
    sigset_t all;
    siginfo_t info;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argument[0] > 0)
        setpgid(0, 0);
    printf("ready %d\n", (int)getpid());
    for (int number; (number = sigwaitinfo(&all, &info)) != SIGRTMAX;)
        if (number > 0)
            printf("%d %d\n", number, info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {
        {"burn", burn},                               /* SECONDS */
        {"children", children},                       /* COUNT SECONDS */
        {"unreaped-children", unreaped_children},     /* COUNT SECONDS */
        {"unwaited-children", unwaited_children},     /* COUNT SECONDS LINGER */
        {"without-main-thread", without_main_thread}, /* MB SECONDS */
        {"orphan", orphan},                           /* SECONDS LINGER */
        {"inherited", inherited},                     /* MB PROCESSES SECONDS */
        {"shared", shared},                           /* MB PROCESSES SECONDS */
        {"copied", copied},                           /* MB PROCESSES SECONDS */
        {"separate", separate},                       /* MB PROCESSES SECONDS */
        {"spike", spike},                             /* MB SECONDS */
        {"burst", burst},                             /* MB PROCESSES LINGER */
        {"burst-and-stay", burst_and_stay},           /* MB PROCESSES LINGER */
        {"vforked", vforked},                         /* MB SECONDS */
        {"idle", idle},                               /* PROCESSES SECONDS */
        {"threads", threads},                         /* COUNT SECONDS */
        {"lifetime", lifetime},                       /* SECONDS */
        {"signals", signals},                         /* IN_OWN_GROUP */
    };
    for (int i = 2; i < argc && i < 6; i++)
        argument[i - 2] = strtod(argv[i], NULL);
    for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(jobs[0]); i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            jobs[i].run();
            return 0;
        }
    }
    return 2;
}
