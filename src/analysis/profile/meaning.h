/* Says what a profile's frames mean. A recording holds only names, so these rules can change without it. */
#pragma once

#include "analysis/profile/naming.h"

struct activity_wait {
    enum wait_kind kind;   /* It is WAIT_NONE for work. */
    const char *target;    /* It is "" if unknown, and lasts as long as the dictionary. */
    const char *rank_call; /* The thread waits for other ranks in this call. It is NULL for any other wait. */
};

/* Gives the wait that was recorded, unless the stack shows a better one: a running thread may spin in MPI, OpenMP or
 * CUDA, and a lock may be CUDA's way to wait for the GPU. */
struct activity_wait activity_wait(const struct profile_dictionary *dictionary, profile_id activity);

/* This is what a stack says about where its thread is. */
struct stack_place {
    profile_id frame;  /* It is the innermost of the user's own, or else the innermost telling one, or 0. */
    profile_id callee; /* This frame best names the library call that `frame` made, or is 0. */
    enum origin origin, callee_origin;
    bool is_worker; /* Python started the thread or process to do some work. */
};

/* It answers for many stacks, and looks at the names of each function only once. The dictionary must not grow while it
 * is in use. */
struct meanings {
    const struct profile_dictionary *dictionary;
    struct name_list python_prefixes;
    struct frame_meaning *frames;
    profile_id *first_frames; /* Each frame has itself, or an earlier one that differs from it only in its line. */
    struct stack_place *stacks;
};

void meanings_make(struct meanings *meanings, const struct profile_dictionary *dictionary);
bool meanings_frame_is_own(const struct meanings *meanings, profile_id frame);
/* In a forked worker, the frames beyond such a one are left over from its parent. */
bool meanings_frame_starts_worker(const struct meanings *meanings, profile_id frame);
struct stack_place meanings_place(const struct meanings *meanings, profile_id stack);
struct activity_wait meanings_wait(const struct meanings *meanings, profile_id activity);
void meanings_free(struct meanings *meanings);
