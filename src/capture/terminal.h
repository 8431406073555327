/* Under an interactive shell a command leads its process group, so its setpgid(0, 0), as in timeout(1), changes
 * nothing. Under jobmeter that call puts it in the background, where it cannot read. So the terminal follows it. */
#pragma once

#include <sys/types.h>

/* Returns when to look again, since nothing tells us of a new group. `started` is the process that the shell
 * started, and `age` the time since the job did. */
double terminal_follow(pid_t started, pid_t job, double age);
void terminal_take_back(pid_t job);
