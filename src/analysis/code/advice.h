/* Finds the advice that fits the frames on a place's stacks. advice.def has the table. */
#pragma once

#include "analysis/code/signs.h"

/* This is what a rule has found wrong with a place. A row of the table can serve several. */
enum advice_case {
    CASE_COMPUTES = 1 << 0, /* It sets the pace by computing, or by waiting for a program that does. */
    CASE_GPU_IDLES = 1 << 1,
    CASE_GIL = 1 << 2,           /* It runs while other threads wait for the GIL. */
    CASE_LOCK = 1 << 3,          /* It waits for a lock that makes workers take turns. */
    CASE_POLLS = 1 << 4,         /* It sleeps again and again. */
    CASE_REQUESTS = 1 << 5,      /* It waits for one answer from the network after another. */
    CASE_STORAGE = 1 << 6,       /* It waits for storage again and again. */
    CASE_SPAWNS = 1 << 7,        /* It starts one short process after another. */
    CASE_STRAGGLER = 1 << 8,     /* One worker still runs it while the others have finished. */
    CASE_NESTED_POOLS = 1 << 9,  /* Several workers run it, each with a pool of threads. */
    CASE_OUTPUT = 1 << 10,       /* It waits for a program outside the job to read what it writes. */
    CASE_TURNS = 1 << 11,        /* Workers have even work, but wait in it for each other. */
    CASE_SERIAL_MAKE = 1 << 14,  /* It is a program that make starts one at a time. */
    CASE_LOADER = 1 << 15,       /* It prepares the batches that a training waits for. */
    CASE_PIPE = 1 << 16,         /* Workers wait to write to a pipe that the job itself reads. */
    CASE_WAITS = 1 << 17,        /* It waits for long, in a way that no other rule knows. */
    CASE_CROWDED = 1 << 18,      /* Far more threads than cores run it. */
    CASE_MEMORY_GROWS = 1 << 19, /* It takes memory that the job never gives back. */
    /* These say more about code during which a GPU idles. gpu_advice.def has their rows. */
    CASE_GPU_STARVES = 1 << 24,       /* It runs between the GPU's pieces of work, and not just before or after all. */
    CASE_GPU_SYNCS = 1 << 25,         /* It reads values back from the GPU again and again. */
    CASE_GPU_NEEDS_WORKERS = 1 << 26, /* The loader can have more workers, whose number is given as the cores. */
    CASE_GPU_UNPINNED = 1 << 27,      /* The job pins no batches. */
    CASE_GPU_LAUNCHES = 1 << 28,      /* The job does not compile its model. */
};

struct advice {
    char text[400];     /* It is empty if no row fits. */
    double seconds;     /* So much of the place's time lay under the row's frames. */
    double saved_share; /* The fix usually saves this share of those seconds. It is NAN without a basis. */
    bool is_fault;      /* The frames alone show a known mistake, and not just costly work. */
};

/* A row's text may ask for one worker for each of the `cores`. */
struct advice advice_for(const struct code_place *place, enum advice_case what, double cores);
