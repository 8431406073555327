/* Prints the nanoseconds that one call of libjobmeter takes. Usage: mark_cost THREADS */
#include <jobmeter.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TURNS 2000000
#define MAX_THREADS 64

static void *mark(void *unused)
{
    for (int i = 0; i < TURNS; i++) {
        jobmeter_begin("forward pass");
        jobmeter_count("samples", 32);
        jobmeter_end("forward pass");
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, mark, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (double)clock() / CLOCKS_PER_SEC * 1e9 / (3.0 * TURNS * (double)count));
    return 0;
}
