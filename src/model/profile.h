/* What a node's threads were seen doing. A stack is a path in a tree of frames, so equal stacks have equal numbers. */
#pragma once

#include "base/item_set.h"
#include "model/choices.h"
#include "model/profile_windows.h"

#include <stdbool.h>

/* It is a number in one of a dictionary's tables. 0 is none: the empty text, the empty stack or no thread. */
typedef uint32_t profile_id;

/* Recordings hold the numbers of the enums below, so a new choice comes last. These structs have no padding. */
struct profile_frame {
    profile_id function; /* This text is empty for native code that has no name. */
    profile_id file;     /* This text is the source file, or is empty. */
    profile_id module;   /* This text is the program or library of native code. It is empty for Python. */
    uint32_t line;       /* It is 0 if unknown. */
    enum code_language language;
};

/* No stack that is read from a recording is deeper, and no text is longer. */
#define MAX_PROFILE_DEPTH 1024
#define MAX_PROFILE_TEXT 4096

struct profile_stack {
    profile_id caller; /* This stack has a lower number. */
    profile_id frame;  /* This is the innermost frame. */
};

/* A thread that changes its name or its program counts as a new one. */
struct profile_thread {
    uint32_t rank, pid, tid;
    profile_id program, name; /* These texts are what ps shows for the process and for the thread. */
};

enum activity_flag {
    ACTIVITY_HOLDS_GIL = 1 << 0,
    ACTIVITY_IN_KERNEL = 1 << 1, /* It was running, but in the kernel, which gave no native stack. */
    ACTIVITY_IS_CUT = 1 << 2,    /* The stack lacks its outermost frames. */
    /* It touched a new page while its process grew. Such samples are taken between ticks, and stand for no time. */
    ACTIVITY_TOUCHES_MEMORY = 1 << 3,
    ACTIVITY_WRITES = 1 << 5, /* It waited in a call that writes to a descriptor. */
    /* Something other than its target may end the wait: a time limit, a new client, or input from outside the job. */
    ACTIVITY_HAS_ALTERNATIVE = 1 << 6,
    /* It ran in MPI, whose caller had moved on since the last such sample. */
    ACTIVITY_CALLED_AGAIN = 1 << 7,
};
#define KNOWN_ACTIVITY_FLAGS                                                                                 \
    (ACTIVITY_WRITES | ACTIVITY_HOLDS_GIL | ACTIVITY_IN_KERNEL | ACTIVITY_IS_CUT | ACTIVITY_TOUCHES_MEMORY | \
     ACTIVITY_HAS_ALTERNATIVE | ACTIVITY_CALLED_AGAIN)

/* An activity is what one thread was doing at one moment. */
struct profile_activity {
    profile_id stack;
    enum wait_kind wait; /* It is WAIT_NONE for a running thread, even a spinning one: analysis knows those by name. */
    profile_id target;   /* This text is the file, the peer, or the thread or program that is waited for. */
    profile_id holder;   /* This is that thread, or a process's main thread, if it is one of the job's on this node. */
    uint32_t flags;
};

/* It is empty when zeroed. Add to it with the functions below. */
struct profile_dictionary {
    struct item_set texts, frames, stacks, threads, activities;
    size_t text_bytes;
};

/* Each returns the number that the item has, or gives it the next. `text` may be NULL. */
profile_id profile_add_text(struct profile_dictionary *dictionary, const char *text);
profile_id profile_add_frame(struct profile_dictionary *dictionary, struct profile_frame frame);
profile_id profile_add_stack(struct profile_dictionary *dictionary, struct profile_stack stack);
profile_id profile_add_thread(struct profile_dictionary *dictionary, struct profile_thread thread);
profile_id profile_add_activity(struct profile_dictionary *dictionary, struct profile_activity activity);

/* For 0, these give "" or an item whose members are all 0. */
const char *profile_text(const struct profile_dictionary *dictionary, profile_id id);
const struct profile_frame *profile_frame(const struct profile_dictionary *dictionary, profile_id id);
const struct profile_stack *profile_stack(const struct profile_dictionary *dictionary, profile_id id);
const struct profile_thread *profile_thread(const struct profile_dictionary *dictionary, profile_id id);
const struct profile_activity *profile_activity(const struct profile_dictionary *dictionary, profile_id id);

/* Returns the number of items in all its tables. */
size_t profile_dictionary_size(const struct profile_dictionary *dictionary);
/* Leaves it empty, and fit for use. */
void profile_dictionary_free(struct profile_dictionary *dictionary);

/* Each sample stands for the wall time since the one before, so a change of the rate changes no share. */
struct slice_count {
    profile_id activity;
    uint32_t samples;
    double seconds;
    uint32_t touches; /* A reader puts the samples of ACTIVITY_TOUCHES_MEMORY here, and not into `samples`. */
};

struct slice_thread {
    profile_id thread;
    size_t first_count, count_count; /* These of the slice's counts are this thread's. There is at least one. */
    profile_id last_activity;
    bool has_ended;      /* It was gone at the slice's last tick. */
    double last_ran;     /* It has not run since this tick, which may be the first that saw it. */
    double queued_share; /* The thread waited for a free CPU for this share of the time that it could run. */
};

/* A slice holds the samples of a few seconds. Its times are on the node's monotonic clock. */
struct profile_slice {
    double start, end;
    uint32_t ticks; /* A tick takes one sample of each thread. */
    ARRAY(struct slice_thread) threads;
    ARRAY(struct slice_count) counts;
};

/* This is all the time that one thread spent in one activity. */
struct profile_total {
    profile_id thread, activity;
    uint64_t samples;
    double seconds;
    double queued_seconds; /* This part of a running thread's `seconds` went to waiting for a free CPU. */
    /* At the end of so many slices, the thread was in this activity, and had run during the slice. */
    uint32_t entries;
    uint32_t touches;
};

/* This is a thread's latest sample. Its times count from the job's start. */
struct last_sample {
    profile_id activity; /* It is 0 for a thread that is known only as a holder. */
    bool has_ended;
    double time, last_ran;
    /* A slice does not say when in it a thread ended. For a living thread, both are `time`. */
    double alive_until, alive_at_most_until;
    /* This activity with a stack took most of the latest slice that had any, which ended at `usual_time`. It may be 0.
     */
    profile_id usual;
    double usual_time;
};

/* A profile is the sum of a node's slices. It is empty when zeroed. */
struct profile {
    struct profile_dictionary dictionary;
    ARRAY(struct profile_total) totals;
    struct item_set total_keys;     /* This finds a total by its thread and activity. */
    uint32_t *recent_totals;        /* This cache of places in `totals` saves most of those look-ups. */
    ARRAY(struct last_sample) last; /* Thread n has item n - 1. The array may be shorter than the table of threads. */
    struct profile_windows windows;
    uint64_t ticks;
    double seconds;      /* The slices cover this much wall time. */
    double origin;       /* The job started at this time on the slices' clock. */
    double lost_seconds; /* Damage has cost the slices or the definitions of this much time, summed over threads. */
    bool was_pruned;     /* Light entries have made way, and their time went to their callers. */
    uint32_t prunings;   /* Each has given the dictionary's items new numbers. */
};

/* Returns the total of a thread and an activity, which starts at zero. It moves with the next call. */
struct profile_total *profile_edit_total(struct profile *profile, profile_id thread, profile_id activity);
struct last_sample *profile_edit_last(struct profile *profile, profile_id thread);
/* The slice's numbers are those of the profile's own dictionary. The job started at `origin`. */
void profile_add_slice(struct profile *profile, const struct profile_slice *slice, double origin);
/*
 * If the profile is full, lets its lightest entries make way, and returns true: all its numbers have then changed.
 * Their time goes to their callers, to a wait without a target, or to one thread for their program's ended threads,
 * whose pid and tid are 0. Each living thread keeps its last activity.
 */
bool profile_prune(struct profile *profile);
void profile_free(struct profile *profile);
