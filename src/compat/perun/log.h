/* perun's -l and --log-file. Messages go to stderr or the file, since stdout is the job's. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
    LOG_CRITICAL,
};

/* Returns -1 if there is no level with this name. */
int perun_log_level(const char *name);
/* Call it first if a job is to run. A job may need its working folder empty, so a log that would be the first file
 * there is not made until perun_log_after_job is called. Earlier messages go to stderr. */
void perun_log_expect_job(void);
void perun_log_after_job(void);
/* An empty `path` is stderr. */
void perun_log_open(const char *level, const char *path);
/* From now on, what is meant for stderr is added to `text`. NULL ends that. */
void perun_log_divert(struct buffer *text);
bool perun_logs(enum log_level level);
/* Each line of the text is one message. */
void perun_log(enum log_level level, const char *format, ...) PRINTF_LIKE(2);
