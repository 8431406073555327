/* A library for chain.c and for ctypes. INNER names its inner function, so that two builds can be told apart. */
#ifndef INNER
#define INNER in_library
#endif

void enter_library(void (*callback)(void));

static volatile unsigned long work;

__attribute__((noinline)) static void INNER(void (*callback)(void))
{
    while (!callback)
        work++;
    callback();
    work++;
}

void enter_library(void (*callback)(void))
{
    INNER(callback);
    work++;
}
