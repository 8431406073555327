/* It computes in one function and leaks in another, for 6 s. It compiles as C and as C++. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLOCK_BYTES 262144

static char *volatile kept;

__attribute__((noinline)) static void compute(void)
{
    for (volatile int i = 0; i < 500000; i = i + 1)
        continue;
}

__attribute__((noinline)) static void remember(void)
{
    char *block = (char *)malloc(BLOCK_BYTES);
    if (block)
        memset(block, 1, BLOCK_BYTES);
    kept = block;
}

int main(void)
{
    for (int step = 0; step < 600; step++) {
        compute();
        remember();
        usleep(10000);
    }
    return 0;
}
