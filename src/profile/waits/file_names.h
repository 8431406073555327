/* Keeps the files that are named few enough to add up, in a job that reads millions of them. */
#pragma once

#include "profile/waits/query.h"

/* Once a folder has had many entries named, any other path beneath it becomes the folder and a star. */
void file_names_shorten(struct wait_finder *finder, char path[WAIT_TARGET_SIZE]);
