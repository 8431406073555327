/* Lists the names by which a stack or a thread shows what its waiting says about a hang. */
#pragma once

#include "model/profile.h"

enum sign_kind {
    SIGN_NONE,
    SIGN_BACKGROUND,     /* It wakes by itself, and nothing waits for it. */
    SIGN_RUNTIME,        /* It counts as background only in a thread that a runtime has started for itself. */
    SIGN_AWAITS_WORKERS, /* It may wake on a timer, but only to see whether others have finished. */
    SIGN_JOINS_RANKS,    /* It shows that its process is a rank. */
    SIGN_RANK_CALL,      /* It waits for other ranks. */
};

struct stack_sign {
    enum sign_kind kind;
    const char *call;  /* This names a call that waits for ranks, and lasts as long as the dictionary. */
    profile_id caller; /* This stack made that call. */
};

/* It follows a dictionary that grows, and is empty when zeroed. */
struct wait_signs {
    ARRAY(struct stack_sign) stacks;
    ARRAY(struct frame_sign) frames;
};

struct stack_sign wait_signs_of_stack(struct wait_signs *signs, const struct profile_dictionary *dictionary,
                                      profile_id stack);
void wait_signs_free(struct wait_signs *signs);

bool thread_is_background(const struct profile_dictionary *dictionary, profile_id thread);
/* Returns whether the name of the user's own function says that it only shows that the job is alive. */
bool function_is_heartbeat(const char *function);
/* Returns whether the thread is one through which PyTorch talks to other ranks, which may be on any machine. */
bool thread_serves_ranks(const struct profile_dictionary *dictionary, profile_id thread);
/* Returns whether the program only stands for work that runs elsewhere. */
bool thread_is_remote_client(const struct profile_dictionary *dictionary, profile_id thread);

enum call_side {
    CALL_IS_COLLECTIVE = 0,
    CALL_SENDS = 1 << 0,
    CALL_RECEIVES = 1 << 1,
};

/* A call that may do either, such as MPI_Wait, has both bits. */
unsigned rank_call_sides(const char *call);
