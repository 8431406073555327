/* Starts the job's process. It waits at a gate, so that counters have their baselines before it runs. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* The job would have inherited this state without jobmeter. */
struct inherited_state {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit open_files; /* A supervisor raises its own, to hold the earlier rounds open. */
};

struct spawn {
    pid_t pid;
    int gate;  /* It is readable once the command runs or has failed to, and is then set to -1. */
    int error; /* This errno says why the command could not be run, or is 0. */
};

/* Blocks every signal, and makes sure that children can be waited for. */
void spawn_take_over_signals(struct inherited_state *inherited);
/* Restores the inherited state in a child. */
void spawn_restore_inherited(const struct inherited_state *inherited);
int spawn_prepare(struct spawn *spawn, char *const *command, const struct inherited_state *inherited,
                  struct error *err);
void spawn_release(const struct spawn *spawn);
void spawn_read_outcome(struct spawn *spawn);
/* Sets the message, and as the code the status that a shell would give. Returns -1. */
int spawn_explain_failure(const struct spawn *spawn, const char *program, struct error *err);
