/* Jobs that mark regions. Usage: marked NAME; the table at the end lists them. Each prints how long its region lasted.
 */
#include <errno.h>
#include <jobmeter.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 4
#define MANY_CALLS 10000000

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void nap(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static void timed(const char *name, void (*body)(void))
{
    double start = now();
    jobmeter_begin(name);
    body();
    jobmeter_end(name);
    printf("%s %f\n", name, now() - start);
    fflush(stdout);
}

static void short_nap(void)
{
    nap(0.2);
}

static void two_seconds(void)
{
    nap(2);
}

static void long_region(void)
{
    nap(0.45);
    timed("work", two_seconds);
    jobmeter_count("items", 50);
    nap(0.3);
}

static void inner(void)
{
    short_nap();
    timed("inner", short_nap);
}

static void nested(void)
{
    timed("outer", inner);
}

static void descend(void)
{
    static int depth;
    nap(0.03);
    if (++depth < 5) {
        jobmeter_begin("work");
        descend();
        jobmeter_end("work");
    }
    nap(0.03);
}

static void recursive(void)
{
    timed("work", descend);
}

static void in_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, body, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *nap_in_region(void *unused)
{
    jobmeter_begin("work");
    nap(0.4);
    jobmeter_end("work");
    return unused;
}

static void threaded(void)
{
    double start = now();
    in_threads(nap_in_region);
    printf("work %f\n", now() - start);
}

/* The child leaves through its parent's region, as it does through a Python "with" block. */
static void fork_inside(void)
{
    if (fork() == 0) {
        timed("child", short_nap);
        jobmeter_end("work");
        exit(0);
    }
    wait(NULL);
    short_nap();
}

static void forked(void)
{
    timed("work", fork_inside);
}

static void left_open(void)
{
    for (int killed = 0; killed < 2; killed++) {
        if (fork() == 0) {
            double start = now();
            jobmeter_begin(killed ? "killed" : "exited");
            nap(0.3);
            printf("%s %f\n", killed ? "killed" : "exited", now() - start);
            fflush(stdout);
            if (killed)
                raise(SIGKILL);
            exit(0);
        }
    }
    nap(1.2);
}

static void *hammer(void *unused)
{
    for (int i = 0; i < MANY_CALLS / THREADS; i++) {
        jobmeter_begin("work");
        jobmeter_count("items", 1);
        jobmeter_end("work");
    }
    return unused;
}

static void many_calls(void)
{
    in_threads(hammer);
}

static void many_names(void)
{
    char name[200];
    errno = EDOM;
    jobmeter_end("never begun");
    jobmeter_begin(NULL);
    jobmeter_count("negative", -1);
    for (int i = 0; i < 300; i++) {
        snprintf(name, sizeof(name), "%d\xff\n<b>%0150d", i, 0);
        jobmeter_begin(name);
        jobmeter_end(name);
    }
    exit(errno != EDOM);
}

static void light_names(int first, int count, int frequent)
{
    char name[32];
    for (int i = first; i < first + count; i++) {
        snprintf(name, sizeof(name), "step %d", i);
        jobmeter_begin(name);
        jobmeter_count(name, 2);
        jobmeter_end(name);
        jobmeter_count("frequent", frequent);
    }
}

static void light_names_and_a_nap(void)
{
    light_names(20000, 20000, 1);
    short_nap();
}

static void heavy_after_many(void)
{
    light_names(0, 20000, 0);
    jobmeter_count("heavy", 1e9);
    timed("heavy", light_names_and_a_nap);
    light_names(40000, 20000, 0);
}

static void hold_memory(void)
{
    size_t size = 200000000;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    nap(0.5);
    munmap(memory, size);
}

static void burn(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        ;
}

static void contrast(void)
{
    timed("compute", burn);
    nap(0.1);
    timed("hold", hold_memory);
}

static void forever(void)
{
    for (;;) {
        jobmeter_begin("work");
        nap(0.01);
        jobmeter_end("work");
    }
}

/* A wild pointer in the job would do the same. */
static void scribble(void)
{
    char line[512];
    timed("work", short_nap);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof(line), maps)) {
        char *end;
        unsigned long from = strtoul(line, &end, 16), to = strtoul(end + 1, NULL, 16);
        for (unsigned long at = from; strstr(line, "jobmeter-marks") && at < to; at++)
            *(unsigned char *)at = (unsigned char)(at * 2654435761U >> 13U); // NOLINT(performance-no-int-to-ptr)
    }
    short_nap();
    _exit(0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {
        {"long", long_region},      {"nested", nested},         {"recursive", recursive},
        {"threaded", threaded},     {"forked", forked},         {"left-open", left_open},
        {"many-calls", many_calls}, {"many-names", many_names}, {"contrast", contrast},
        {"forever", forever},       {"scribble", scribble},     {"heavy-after-many", heavy_after_many},
    };
    for (size_t i = 0; argc > 1 && i < sizeof(jobs) / sizeof(jobs[0]); i++) {
        if (strcmp(argv[1], jobs[i].name) == 0) {
            jobs[i].run();
            return 0;
        }
    }
    return 2;
}
