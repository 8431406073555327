/* Jobs that are costly to watch. Each runs until it is killed. Usage: watched_job MODE ...
 *
 *   processes COUNT PERIOD_MS   that wake so often, or never for 0
 *   threads COUNT PERIOD_MS
 *   forks PER_SECOND            of children that end at once
 *   busy COUNT MB FILE          processes that share MB out and keep writing to it; each counts its work in FILE
 *   ping-pong 2 FILE            two processes that pass a byte back and forth through pipes, and count it likewise */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNTER_STRIDE 16
#define WRITES_A_UNIT 1000

static long period_microseconds;

static void *doze(void *unused)
{
    while (period_microseconds ? usleep((useconds_t)period_microseconds) == 0 : pause() < 0)
        ;
    return unused;
}

/* Returns this process's number among them. */
static long multiply(long count)
{
    for (long number = 1; number < count; number++)
        if (fork() == 0)
            return number;
    return 0;
}

static void fork_forever(long per_second)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (;;) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
        due.tv_nsec += 1000000000 / per_second;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
}

static volatile uint64_t *map_counters(long count, const char *path)
{
    size_t size = (size_t)count * COUNTER_STRIDE * sizeof(uint64_t);
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
}

static int play_ping_pong(const char *path)
{
    volatile uint64_t *counters = map_counters(2, path);
    int pipes[2][2];
    char ball = 0;
    if (counters == MAP_FAILED || pipe(pipes[0]) < 0 || pipe(pipes[1]) < 0 || write(pipes[0][1], &ball, 1) != 1)
        return 1;
    for (long side = multiply(2); read(pipes[side][0], &ball, 1) == 1 && write(pipes[!side][1], &ball, 1) == 1;)
        counters[side * COUNTER_STRIDE]++;
    return 1;
}

static int work_forever(long count, size_t bytes, const char *path)
{
    volatile uint64_t *counters = map_counters(count, path);
    if (counters == MAP_FAILED)
        return 1;
    volatile uint64_t *counter = &counters[multiply(count) * COUNTER_STRIDE];
    unsigned char *memory = malloc(bytes);
    if (!memory)
        return 1;
    memset(memory, 1, bytes);
    for (uint64_t state = 1;; ++*counter) {
        for (int i = 0; i < WRITES_A_UNIT; i++) {
            state = state * 6364136223846793005U + 1;
            ((volatile unsigned char *)memory)[(state >> 20) % bytes]++;
        }
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0, second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    pthread_t thread;
    period_microseconds = second * 1000;
    if (count <= 0)
        return 2;
    if (strcmp(mode, "busy") == 0 && argc > 4 && second > 0)
        return work_forever(count, (size_t)second * 1000000 / (size_t)count, argv[4]);
    if (strcmp(mode, "ping-pong") == 0 && argc > 3)
        return play_ping_pong(argv[3]);
    if (strcmp(mode, "forks") == 0)
        fork_forever(count);
    if (strcmp(mode, "processes") == 0)
        multiply(count);
    for (long i = 1; strcmp(mode, "threads") == 0 && i < count; i++)
        pthread_create(&thread, NULL, doze, NULL);
    doze(NULL);
}
