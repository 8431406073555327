/* What a profile's frames mean. A recording holds only names, so these rules can change without it. */
#pragma once

#include "analysis/profile/origin.h"

/* Returns whether a frame lies outside the standard library, installed packages and system libraries. */
bool frame_is_own(const struct profile_dictionary *dictionary, profile_id frame);
/* Returns the innermost frame of the user's own code, or else the innermost telling one, or 0. */
profile_id stack_user_frame(const struct profile_dictionary *dictionary, profile_id stack);
/* Returns the function's name, or for native code without one its library's, as in "[libgomp.so.1]". The caller frees
 * it. */
char *frame_function_name(const struct profile_dictionary *dictionary, profile_id frame);

struct activity_wait {
    enum wait_kind kind; /* It is WAIT_NONE for work. */
    const char *target;  /* It is "" if unknown, and lasts as long as the dictionary. */
};

/* Gives the wait that was recorded, unless the stack shows a better one: a running thread may spin in MPI, OpenMP or
 * CUDA, and a lock may be CUDA's way to wait for the GPU. */
struct activity_wait activity_wait(const struct profile_dictionary *dictionary, profile_id activity);

/* This is what a stack says about where its thread is. */
struct stack_place {
    profile_id frame;  /* It is the one that stack_user_frame gives. */
    profile_id callee; /* This frame best names the library call that `frame` made, or is 0. */
    enum origin origin, callee_origin;
    bool is_worker; /* Python started the thread or process to do some work. */
};

/* It answers for many stacks, and looks at the names of each function only once. Unlike the functions above, it also
 * knows from the other frames where Python is installed. The dictionary must not grow while it is in use. */
struct meanings {
    const struct profile_dictionary *dictionary;
    struct name_list python_prefixes;
    struct frame_meaning *frames;
    profile_id *first_frames; /* Each frame has itself, or an earlier one that differs from it only in its line. */
    struct stack_place *stacks;
};

void meanings_make(struct meanings *meanings, const struct profile_dictionary *dictionary);
bool meanings_frame_is_own(const struct meanings *meanings, profile_id frame);
struct stack_place meanings_place(const struct meanings *meanings, profile_id stack);
struct activity_wait meanings_wait(const struct meanings *meanings, profile_id activity);
void meanings_free(struct meanings *meanings);
