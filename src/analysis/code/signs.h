/* Tells whether a sample shows one of some well-known frames or programs.
 *
 * A sign is "WHERE FUNCTIONS", and both parts are patterns (see analysis/profile/patterns.h). WHERE is a Python frame's
 * file, or a native frame's library without its folder. "@PROGRAMS" is a sign too. Signs are separated by ";". */
#pragma once

#include "analysis/code/places.h"

/* PyTorch's DataLoader prepares each batch under this frame. */
#define LOADS_BATCH "*/torch/utils/data/_utils/fetch.py *fetch"

/* It looks at each file, function and stack only once. */
struct signs {
    const struct critical_path *path;
    struct name_list programs, wheres, functions;
    unsigned char *stacks, *frames, *texts;
};

/* With NULL for the text, no sample has a sign. */
struct signs signs_of(const struct critical_path *path, const char *text);
bool signs_in_total(struct signs *signs, const struct total_meaning *total);
/* Looks at the end of the chain, and at the line that waits for it if only that is the user's own. */
bool signs_in_step(struct signs *signs, const struct path_step *step);
/* Looks only at the call that the user's own code makes. A stack without such code counts as a whole. */
bool signs_in_call(struct signs *signs, const struct total_meaning *total);
void signs_free(struct signs *signs);

/* Returns the place's time in samples that have one of `signs` and one of `also`. NULL stands for any sample. */
double place_seconds_under(const struct code_place *place, const char *signs, const char *also);

/* It has a profile's functions by their file or library, which are far fewer. */
struct frame_index {
    const struct critical_path *path;
    profile_id *next; /* This is the next frame of the same file, or 0. */
    ARRAY(profile_id) firsts;
};

struct frame_index frame_index_of(const struct critical_path *path);
/* Returns false only if no sample of the profile can have one of the signs. NULL stands for any sample. */
bool frame_index_has(const struct frame_index *index, const char *signs);
void frame_index_free(struct frame_index *index);
