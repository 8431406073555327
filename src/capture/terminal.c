#include "capture/terminal.h"

#include "base/clock.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#define WATCHED_SECONDS 2.0
#define FIRST_LOOK_SECONDS 0.005

double terminal_follow(pid_t started, pid_t job, double age)
{
    /* In a pipeline, the others in our group may need the terminal. */
    if (getpgrp() != started || tcgetpgrp(STDIN_FILENO) != started || !isatty(STDOUT_FILENO))
        return INFINITY;
    if (getpgid(job) == job && tcsetpgrp(STDIN_FILENO, job) == 0) {
        /* It may have been stopped for trying to read. */
        kill(-job, SIGCONT);
        return INFINITY;
    }
    return age < WATCHED_SECONDS ? clock_monotonic() + fmax(age, FIRST_LOOK_SECONDS) : INFINITY;
}

void terminal_take_back(pid_t job)
{
    if (job > 0 && tcgetpgrp(STDIN_FILENO) == job)
        tcsetpgrp(STDIN_FILENO, getpgrp());
}
