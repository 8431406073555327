#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    PIXELS = 320 * 240,
    FRAMES = 3600,
    BINS = 64
};
static long histogram[BINS];
static int table[256];

static void decode_frame(uint8_t *pixels, uint32_t frame)
{
    for (uint32_t i = 0; i < PIXELS; i++) {
        pixels[i] = (uint8_t)(((i + frame) * 2654435761U) >> 24U);
    }
}

static int linear_bin(int value)
{
    return (int)(pow(value / 256.0, 2.2) * BINS);
}

static void tally_frame(const uint8_t *pixels, int fixed)
{
    long local[BINS] = {0};
    for (int i = 0; i < PIXELS; i++) {
        local[fixed ? table[pixels[i]] : linear_bin(pixels[i])]++;
    }
    for (int bin = 0; bin < BINS; bin++) {
#pragma omp atomic
        histogram[bin] += local[bin];
    }
}

int main(int argc, char **argv)
{
    int fixed = argc > 1 && strcmp(argv[1], "--fixed") == 0;
    for (int value = 0; fixed && value < 256; value++) {
        table[value] = linear_bin(value);
    }
#pragma omp parallel for schedule(dynamic)
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        uint8_t pixels[PIXELS];
        decode_frame(pixels, frame);
        tally_frame(pixels, fixed);
    }
    return printf("darkest bin %ld\n", histogram[0]) < 0;
}
