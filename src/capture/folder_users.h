/*
 * Detection of a job that is at work in a folder tree. A file that appears there while "rm -r" runs would make that
 * fail.
 */
#pragma once

#include "model/job.h"

/* Returns whether the job, or any process that started after it, has a folder at or beneath `folder` open. */
bool folder_is_in_use(const char *folder, const struct job *job);
