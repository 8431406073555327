#include <math.h>
#include <stdio.h>

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    STEPS = 520
};
static unsigned char image[HEIGHT][WIDTH];

static float density(float x, float y, float z)
{
    float billow = sinf(7 * x + 3 * z) * cosf(9 * y - 4 * z);
    return fmaxf(0, 1.1F - x * x - 2 * y * y - z * z + 0.3F * billow);
}

static float march(float u, float v)
{
    float light = 0, clear = 1;
    for (int step = 0; step < STEPS && clear > 0.01F; step++) {
        float z = 2.4F * (float)step / STEPS - 1.2F, spread = 1 + 0.2F * z;
        float absorbed = clear * density(u * spread, v * spread, z) * 6 / STEPS;
        light += absorbed * (0.6F - 0.3F * v);
        clear -= absorbed;
    }
    return light + 0.2F * clear;
}

static int save(const char *path)
{
    FILE *out = fopen(path, "wb");
    if (!out)
        return 1;
    int failed = fprintf(out, "P5 %d %d 255\n", WIDTH, HEIGHT) < 0 || fwrite(image, sizeof image, 1, out) != 1;
    return fclose(out) != 0 || failed;
}

int main(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (unsigned char)(255 * march(2.6F * (float)x / WIDTH - 1.3F, 1.6F * (float)y / HEIGHT - 0.8F));
    return save("cloud.pgm");
}
