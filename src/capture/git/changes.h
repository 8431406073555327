/* Tells whether a tracked file differed from the commit when the job began. Without the checkout's filters git can see
 * a change where there is none, and the job may already be at work, so not every change that git lists is proof. */
#pragma once

#include "capture/git/runner.h"
#include "model/object.h"

struct git_changes {
    enum answer dirty;
    const char *reason; /* It says why that is unknown. */
};

/* Adds what another part of the checkout shows. */
void git_changes_join(struct git_changes *changes, struct git_changes more);
/* The runner is aimed at the checkout. Of a submodule, this sees only whether its commit has changed. */
struct git_changes git_changes_find(struct git_runner *runner, const char *index, double start_unix);
/* Lists the submodules, by their paths from the checkout's top. */
bool git_changes_list_submodules(struct git_runner *runner, struct name_list *paths);
