/* Gives the names by which reports call a frame's function and its library. */
#pragma once

#include "analysis/profile/origin.h"
#include "base/buffer.h"

/* A report shows this word in brackets for time in the kernel, as it shows a wait's kind for a wait. */
#define KERNEL_WORD "kernel"

/* Returns the function's name, or for native code without one its library's, as in "[libgomp.so.1]". The caller frees
 * it. */
char *frame_function_name(const struct profile_dictionary *dictionary, profile_id frame);
/* Returns the package, library or program, such as "torch" or "libz", or NULL. The caller frees it. */
char *library_of(struct frame_names frame);

/* Appends a name without the arguments of C++ and its templates, and cut to a length that suits a line. */
void profile_append_function(struct buffer *out, const char *function);
/* Appends "torch's conv2d". `library` may be NULL. */
void profile_append_call(struct buffer *out, const char *library, const char *function);
/* Gives "in", "mostly in" or "partly in", for a callee that has this share of its caller's time. */
const char *callee_share_words(double share);
