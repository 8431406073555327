/* Gives the names by which reports call a frame's function and its library. */
#pragma once

#include "analysis/profile/origin.h"

/* A report shows this word in brackets for time in the kernel, as it shows a wait's kind for a wait. */
#define KERNEL_WORD "kernel"

/* Returns the function's name, or for native code without one its library's, as in "[libgomp.so.1]". The caller frees
 * it. */
char *frame_function_name(const struct profile_dictionary *dictionary, profile_id frame);
/* Returns the package, library or program, such as "torch" or "libz", or NULL. The caller frees it. */
char *library_of(struct frame_names frame);
