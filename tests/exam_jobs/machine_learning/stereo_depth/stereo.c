#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    BLOCK = 16,
    RANGE = 96,
    FRAMES = 230
};
static uint8_t left[HEIGHT][WIDTH];
static uint8_t right[HEIGHT][WIDTH];

static void capture(uint32_t frame)
{
#pragma omp parallel for
    for (uint32_t y = 0; y < HEIGHT; y++) {
        for (uint32_t x = 0; x < WIDTH; x++) {
            left[y][x] = (uint8_t)(((x * y + frame) * 2654435761U) >> 24U);
            right[y][x] = (uint8_t)((((x + 9) * y + frame) * 2654435761U) >> 24U);
        }
    }
}

static int best_shift(int y, int x)
{
    int best = 0;
    int lowest = INT32_MAX;
    for (int shift = 0; shift < RANGE; shift++) {
        int cost = 0;
        for (int row = y; row < y + BLOCK; row++) {
            for (int k = 0; k < BLOCK; k++) {
                cost += abs(left[row][x + k] - right[row][x + k - shift]);
            }
        }
        if (cost < lowest) {
            lowest = cost;
            best = shift;
        }
    }
    return best;
}

int main(void)
{
    long total = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        capture(frame);
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
        for (int y = 0; y <= HEIGHT - BLOCK; y += 4) {
            for (int x = RANGE; x <= WIDTH - BLOCK; x += 8) {
                total += best_shift(y, x);
            }
        }
    }
    return printf("%ld\n", total) < 0;
}
