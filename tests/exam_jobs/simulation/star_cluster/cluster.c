#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum {
    STARS = 4096,
    STEPS = 95
};
static const double DT = 0.002;
static double position[STARS][3], velocity[STARS][3];

static void check(int status)
{
    if (status != MPI_SUCCESS)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void kick(int first, int last)
{
    for (int i = first; i < last; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < STARS; j++) {
            double x = position[j][0] - position[i][0], y = position[j][1] - position[i][1],
                   z = position[j][2] - position[i][2];
            double r2 = x * x + y * y + z * z + 1e-3, pull = DT / (STARS * r2 * sqrt(r2));
            ax += pull * x;
            ay += pull * y;
            az += pull * z;
        }
        velocity[i][0] += ax;
        velocity[i][1] += ay;
        velocity[i][2] += az;
    }
}

static void drift(int first, int last)
{
    for (int i = first; i < last; i++)
        for (int k = 0; k < 3; k++)
            position[i][k] += DT * velocity[i][k];
}

int main(int argc, char **argv)
{
    int rank, ranks;
    check(MPI_Init(&argc, &argv));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    check(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
    int share = STARS / ranks, first = rank * share;
    for (int i = 0; i < STARS; i++)
        for (int k = 0; k < 3; k++)
            position[i][k] = sin(i * sqrt(2.0 + 3 * k));
    for (int step = 0; step < STEPS; step++) {
        kick(first, first + share);
        drift(first, first + share);
        check(MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, position, 3 * share, MPI_DOUBLE, MPI_COMM_WORLD));
    }
    if (rank == 0 && printf("tracer at %.5f\n", position[1][0]) < 0)
        return 1;
    return MPI_Finalize() != MPI_SUCCESS;
}
