/* Lists the names by which a stack shows that its thread waits inside a parallel runtime, even while it runs. */
#pragma once

#include "analysis/profile/origin.h"

/* A Python frame for one of mpi4py's compiled methods has this file. */
#define MPI4PY_FILE "<built-in mpi4py*>"

enum spin_role {
    SPIN_WORK,  /* The thread works here, whatever called this. */
    SPIN_PART,  /* It belongs to a runtime or to the C library, and says nothing by itself. */
    SPIN_WAITS, /* The thread waits, unless a frame further in shows work. */
    SPIN_LEAF,  /* The thread waits if no frame but the C library's lies further in. */
};

struct spin_name {
    const char *functions, *modules; /* These are patterns, and NULL matches all. Python's modules are files. */
    enum spin_role role;
    enum wait_kind kind;
    const char *target; /* With NULL, the function is the target. */
    bool is_for_ranks;  /* A thread that spins or is blocked under this frame waits for other ranks. */
};

/* Never returns NULL: a frame that the table lacks is work. */
const struct spin_name *spin_name_of(struct frame_names frame);
/* Returns whether a frame is the C library's, through which every wait goes. */
bool spin_name_is_system(const struct spin_name *name);
/* The text lasts as long as the frame's own. */
const char *spin_target(const struct spin_name *name, struct frame_names frame);
