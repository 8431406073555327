/* The descriptors that the job inherits. While a supervisor holds a copy, a lock that the job closes stays taken and
 * the reader of a pipe sees no end, so it lets go of them. Nothing here uses the heap. */
#pragma once

#include <sys/types.h>

/* Finds the files on which this process has a POSIX lock from before its exec. Call it before any fork, since no child
 * inherits such a lock. */
void descriptors_note_locks(void);
/* Closes all but stderr, which the summary needs, the terminal, the launcher's socket and those locked files. */
void descriptors_release(void);
/* Closes the locked files that the job has closed. Returns when to look again. */
double descriptors_follow(pid_t job);
/* Closes all inherited descriptors beyond stdin, stdout and stderr. It is for a process that starts no job. */
void descriptors_release_extra(void);
