/* Gives an activity as the formats show it: its frames, with marks in brackets for what is no code. */
#pragma once

#include "analysis/profile/meaning.h"

struct shown_frame {
    char *name;
    profile_id frame; /* It is 0 for a mark. */
};

/* The outermost frame comes first. */
struct shown_stack {
    struct shown_frame *items;
    size_t count, capacity;
};

#define MARK_CUT "[outer frames missing]"
#define MARK_QUEUED "[waiting for a CPU]"

/* Returns the mark for a wait or for the kernel, or NULL for other work. The caller frees it. */
char *shown_mark_of(const struct profile_activity *activity, struct activity_wait wait);
/* Gives the frames alone, after the mark of a cut stack. */
struct shown_stack shown_stack_of_code(const struct profile_dictionary *dictionary, profile_id activity);
/* Ends them with a mark for a wait or for the kernel. With `is_queued`, the mark is for waiting for a free CPU. */
struct shown_stack shown_stack_of(const struct profile_dictionary *dictionary, profile_id activity, bool is_queued);
/* Viewers leave out a sample that has no frame. */
void shown_stack_fill_if_empty(struct shown_stack *stack);
void shown_stack_free(struct shown_stack *stack);

/* Appends "function (file:line)", or for a frame without a source "function (library)". */
void shown_frame_append(struct buffer *out, const struct profile_dictionary *dictionary,
                        const struct shown_frame *shown);
