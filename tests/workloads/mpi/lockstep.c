/* Even ranks that meet every tenth of a millisecond or so. Each prints how long it really waited. */
#include <mpi.h>
#include <stdio.h>

#define SECONDS 4
#define TERMS 30000

static __attribute__((noinline)) double step(double value)
{
    for (int i = 0; i < TERMS; i++)
        value = value * 0.999 + 1;
    return value;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime(), elapsed = 0, waited = 0, value = 0;
    while (elapsed < SECONDS) {
        value = step(value);
        double own = MPI_Wtime() - start;
        MPI_Allreduce(&own, &elapsed, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        waited += MPI_Wtime() - start - own;
    }
    printf("%d %f %f\n", rank, waited, value);
    return MPI_Finalize();
}
