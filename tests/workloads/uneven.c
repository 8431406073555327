/* One of two threads or ranks works, and the other waits for it. Build it with -fopenmp, or with mpicc -DUSE_MPI. */
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#elif defined(USE_MPI)
#include <mpi.h>
#endif

#define STEPS 100
#define STEP_NANOSECONDS 8000000

static long long cpu_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* A runtime spins only for a while before it sleeps, so each step is short. */
__attribute__((noinline)) static void solve(void)
{
    for (long long end = cpu_nanoseconds() + STEP_NANOSECONDS; cpu_nanoseconds() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(void)
{
#ifdef USE_MPI
    int rank, sum;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        if (rank == 0)
            solve();
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
#elif defined(_OPENMP)
#pragma omp parallel num_threads(2)
    for (int step = 0; step < STEPS; step++) {
        if (omp_get_thread_num() == 0)
            solve();
#pragma omp barrier
    }
#else
    solve();
#endif
    return 0;
}
