/* What jobmeter's own forked processes do to themselves, to stay out of the job's way. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* main calls this once, because helper_rename writes over the original arguments. */
void helper_remember_arguments(int argc, char **argv);
/* Forks, with a message socket between the two. Each side gets its own end in `socket`. Returns as fork() does. */
pid_t helper_fork(int *socket);
/* Sets what ps shows: `name`, then the `words` (NULL-terminated, or NULL) as far as they fit. */
void helper_rename(const char *name, char *const *words);
/* Changes what ps shows of our last arguments, as far as they are these words, to as much of each replacement as fits.
 */
void helper_replace_arguments(char *const *words, char *const *replacements);
/* Closes every descriptor but those in `keep`, which it sorts, and points 0, 1 and 2 at /dev/null. */
void helper_drop_descriptors(int *keep, size_t count);
/* Has the kernel kill this process when `parent` ends. */
void helper_die_with_parent(pid_t parent);
/* Reaps a child that has been told to end, unless it is still there at the monotonic `deadline`. */
bool helper_reap(pid_t pid, double deadline, int *status);
/* Lowers this process's soft limit on a resource, unless it is lower already. */
void helper_lower_limit(int resource, rlim_t most);
