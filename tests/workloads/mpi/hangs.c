/* Ranks that hang, or that exchange data for ever. The argument says which. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static void skip_the_barrier(int rank)
{
    int value;
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void oversleep(int rank)
{
    if (rank == 1)
        sleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void exchange(int rank)
{
    for (long turn = 0, value = 0; turn < 1L << 60; turn++) {
        if (rank == 0)
            MPI_Send(&value, 1, MPI_LONG, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_LONG, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(&value, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "exchange") == 0)
        exchange(rank);
    else if (strcmp(argv[1], "sleep") == 0)
        oversleep(rank);
    else
        skip_the_barrier(rank);
    return MPI_Finalize();
}
