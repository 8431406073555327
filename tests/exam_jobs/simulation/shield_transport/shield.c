#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    BINS = 64,
    HISTORIES = 6000000
};
static double dose[BINS];

static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return ((double)(*state >> 12) + 0.5) / 4503599627370496.0;
}

static void score(double *own, int bin, double weight)
{
    if (own) {
        own[bin] += weight;
        return;
    }
#pragma omp critical(tally)
    dose[bin] += weight;
}

static void track_neutron(uint64_t seed, double *own)
{
    double depth = 0, direction = 1, weight = 1;
    while (weight > 0.02) {
        depth -= 3 * direction * log(uniform(&seed));
        if (depth < 0 || depth >= BINS)
            return;
        score(own, (int)depth, 0.08 * weight);
        weight *= 0.92;
        direction = 2 * uniform(&seed) - 1;
    }
}

int main(int argc, char **argv)
{
    int fixed = argc > 1 && strcmp(argv[1], "--fixed") == 0;
    double own[BINS] = {0};
#pragma omp parallel for reduction(+ : own[ : BINS]) num_threads(2)
    for (int n = 0; n < HISTORIES; n++)
        track_neutron((uint64_t)n * 0x9E3779B97F4A7C15ULL, fixed ? own : NULL);
    double total = 0;
    for (int bin = 0; bin < BINS; bin++)
        total += dose[bin] + own[bin];
    return printf("absorbed %.5f\n", total / HISTORIES) < 0;
}
