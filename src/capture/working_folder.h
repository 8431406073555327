/* Follows the working folder by its name, since a job may delete it and make a new one. */
#pragma once

#include <stdbool.h>

/* Call this before the job starts. */
void working_folder_remember(void);
/* Moves to the folder that now has the name, if that is another. Returns false if ours is deleted and there is none. */
bool working_folder_follow(void);
/* Does the same unless the file server is silent. It is for a process that the job waits for. */
void working_folder_follow_if_it_answers(void);
/* Makes the working folder again if it is gone, with the mode that it had. */
void working_folder_recreate(void);
/* Returns whether the path lies beneath the working folder, even after that was deleted. */
bool working_folder_holds(const char *path);
