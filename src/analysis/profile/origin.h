/* Tells whose code a frame is, from its names alone. */
#pragma once

#include "base/lists.h"
#include "model/profile.h"

/* The later an origin comes, the more its frame tells about what a thread is doing. */
enum origin {
    ORIGIN_START_UP,       /* It only starts programs and threads, or runs Python. */
    ORIGIN_UNNAMED,        /* It is in a library, and has no name. */
    ORIGIN_SYSTEM,         /* It is in the C library, or in another language's. */
    ORIGIN_LIBRARY,        /* It is any other native code that is not the user's. */
    ORIGIN_BUILT_IN,       /* It is a C function as Python names it. */
    ORIGIN_PYTHON_WRAPPER, /* It is in a module through which Python code waits or calls, such as threading. */
    ORIGIN_PYTHON_LIBRARY,
    ORIGIN_OWN_UNNAMED,
    ORIGIN_OWN,
};

static inline bool origin_is_own(enum origin origin)
{
    return origin >= ORIGIN_OWN_UNNAMED;
}

struct frame_names {
    const char *function, *file, *module; /* Each is "" if unknown. */
    bool is_python;
};

struct frame_names frame_names(const struct profile_dictionary *dictionary, profile_id frame);
/* Adds the folder in which each Python of the profile is installed, with a slash at its end. That can be any folder,
 * and a conda environment has all its other libraries there too. For installed packages, adds the bin folder of their
 * environment. */
void find_python_prefixes(const struct profile_dictionary *dictionary, struct name_list *prefixes);
enum origin origin_of(struct frame_names frame, const struct name_list *python_prefixes);
/* Returns whether a thread or process that was started for some work begins here. In a forked process, the frames
 * further out are left over from its parent. */
bool starts_worker(struct frame_names frame);
/* Returns whether the frame is in the C library, the loader or the kernel's own mapping. */
bool is_in_c_library(struct frame_names frame);
