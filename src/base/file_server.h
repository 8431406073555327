/* A call to an NFS server that has stopped never returns, and the caller may even outlive SIGKILL. So a process that
 * the job waits for leaves such calls to another, which it can give up on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

/* A server that has left a call unanswered for this long counts as silent. */
#define FILE_SERVER_SILENCE_SECONDS 2.0

/* Returns whether the kernel has an NFS client loaded. Without one, no precaution is needed. */
bool file_server_client_is_loaded(void);
/* Returns whether the path, or the nearest folder above it that exists, is on NFS. This asks the server. */
bool file_server_path_is_on_nfs(const char *path);

/* Runs `work` in a process of its own, and copies back what it made of the `size` bytes at `data`. Returns false, and
 * leaves `data` as it was, if that takes too long. Where no server is possible, it is a plain call. */
bool file_server_call(void (*work)(void *data), void *data, size_t size);
/* Returns how long this process has waited for such calls. */
double file_server_seconds_waited(void);

/* A command that records a job calls this first. Any other waits for a server, as every program does. */
void file_server_limit_waits(void);
bool file_server_could_hold_up_job(void);
/* Returns whether the path can be looked up and, if it is a file, opened without a long wait. It need not exist. */
bool file_server_answers(const char *path);
/* Also gives lstat's result, with a mode of 0 if there is no such file. The server may stop at any moment, so a caller
 * that needs only this must not ask again by itself. */
bool file_server_look_up(const char *path, struct stat *status);

/* Once a server has been silent, later calls wait only briefly, so that the waits do not add up. */
bool file_server_is_silent(void);
void file_server_set_silent(bool is_silent);
