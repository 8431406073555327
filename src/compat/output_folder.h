/* The folder for another tool's files, such as perun_results, with jobmeter's own recordings inside it. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"

struct output_folder {
    const char *path;
    bool is_users_choice; /* Otherwise it is a default or comes from the working folder's file, and may be no link. */
};

/* Returns where to write. A link that may not be followed is passed by as NAME-2, with a warning in `messages` unless
 * that is NULL. Ask again once the job has ended, since a job can make links, as git clone does. The caller frees it.
 */
char *output_folder_path(struct output_folder folder, struct buffer *messages);
/* Sets the output_dir of the recordings. It creates nothing. */
int output_folder_take_recordings(struct output_folder folder, struct settings *settings, const char *origin,
                                  struct error *err);
