/* Usage: job FACTOR. Rank 1 has that many times the work of the others. */
#include <mpi.h>
#include <stdlib.h>

#define SECONDS 4

__attribute__((noinline)) static void solve(int rounds)
{
    for (volatile int i = 0; i < rounds; i++)
        continue;
}

int main(int argc, char **argv)
{
    int rank, is_done = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (double start = MPI_Wtime(); !is_done;) {
        solve(20000000 * (rank == 1 ? (int)strtol(argv[1], NULL, 10) : 1));
        is_done = MPI_Wtime() - start > SECONDS;
        MPI_Allreduce(MPI_IN_PLACE, &is_done, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
