#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 16384,
    WINDOW = 201,
    CHANNELS = 28
};

static int ascending(const void *a, const void *b)
{
    float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

static void read_channel(float *power, uint32_t state)
{
    for (int i = 0; i < SAMPLES; i++) {
        state = state * 1664525U + 1013904223U;
        power[i] = sinf((float)i / 3000) + (float)(state >> 8) / 16777216 + (i % 714 ? 0.0F : 3.0F);
    }
}

static void replace_sample(float *window, float old, float next)
{
    int k = 0;
    while (k < WINDOW - 1 && window[k] != old)
        k++;
    for (; k > 0 && window[k - 1] > next; k--)
        window[k] = window[k - 1];
    for (; k < WINDOW - 1 && window[k + 1] < next; k++)
        window[k] = window[k + 1];
    window[k] = next;
}

static void running_median(const float *power, float *median, int fixed)
{
    float window[WINDOW];
    for (int i = 0; i + WINDOW <= SAMPLES; i++) {
        if (fixed && i > 0) {
            replace_sample(window, power[i - 1], power[i + WINDOW - 1]);
        } else {
            memcpy(window, power + i, sizeof window);
            qsort(window, WINDOW, sizeof *window, ascending);
        }
        median[i] = window[WINDOW / 2];
    }
}

int main(int argc, char **argv)
{
    static float power[SAMPLES], median[SAMPLES];
    int fixed = argc > 1 && strcmp(argv[1], "--fixed") == 0, pulses = 0;
    for (uint32_t channel = 0; channel < CHANNELS; channel++) {
        read_channel(power, channel);
        running_median(power, median, fixed);
        for (int i = 0; i + WINDOW <= SAMPLES; i++)
            pulses += power[i + WINDOW / 2] - median[i] > 2;
    }
    return printf("%d pulses\n", pulses) < 0;
}
