/* What a profile's frames mean. A recording holds only names, so these rules can change without it. */
#pragma once

#include "model/profile.h"

/* Returns whether a frame lies outside the standard library, installed packages and system libraries. */
bool frame_is_own(const struct profile_dictionary *dictionary, profile_id frame);
/* Returns the innermost frame of the user's own code, or else the innermost that has a name, or 0. */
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
