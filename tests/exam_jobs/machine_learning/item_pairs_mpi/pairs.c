#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    IMAGES = 72000
};
static uint64_t hashes[IMAGES];

static void load_hashes(void)
{
    uint64_t state = 11;
    for (int i = 0; i < IMAGES; i++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        hashes[i] = state;
    }
}

static long count_matches(int first, int last, int step)
{
    long matches = 0;
    for (int i = first; i < last; i += step) {
        for (int j = i + 1; j < IMAGES; j++) {
            matches += __builtin_popcountll(hashes[i] ^ hashes[j]) < 16;
        }
    }
    return matches;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 1;
    if (MPI_Init(&argc, &argv) || MPI_Comm_rank(MPI_COMM_WORLD, &rank) || MPI_Comm_size(MPI_COMM_WORLD, &size)) {
        return 1;
    }
    load_hashes();
    int fixed = argc > 1 && strcmp(argv[1], "--fixed") == 0;
    long mine =
        fixed ? count_matches(rank, IMAGES, size) : count_matches(IMAGES * rank / size, IMAGES * (rank + 1) / size, 1);
    long total = 0;
    if (MPI_Allreduce(&mine, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD)) {
        return 1;
    }
    if (rank == 0 && printf("%ld pairs\n", total) < 0) {
        return 1;
    }
    return MPI_Finalize();
}
