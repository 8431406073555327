#include "capture/end_requests.h"

#include "base/process.h"

#include <math.h>
#include <signal.h>
#include <stddef.h>

/* These bound how long a job may take to save its work and exit. A job that has run for longer has more to save. */
#define LEAVING_SHARE 0.1
#define MIN_LEAVING_SECONDS 2.0
#define MAX_LEAVING_SECONDS 60.0

static bool is_ambiguous(int number)
{
    return number == SIGHUP || number == SIGQUIT;
}

bool end_request_is_signal(int number)
{
    return number == SIGINT || number == SIGTERM || is_ambiguous(number);
}

/* A job under nohup, or in a script's background, ignores some of these and goes on. That the command ignores one is
 * not enough, since system() does so while its child gets the signal. */
bool end_request_reaches(pid_t job, int number)
{
    struct sigaction inherited;
    struct process_stat stat;
    if (number == SIGTERM || !end_request_is_signal(number))
        return number == SIGTERM;
    sigaction(number, NULL, &inherited);
    return !((number == SIGHUP || inherited.sa_handler == SIG_IGN) && process_stat_read(job, &stat) &&
             (stat.ignored_signals >> (number - 1) & 1));
}

bool end_request_is_from_under(pid_t root, pid_t sender)
{
    return sender == root || (process_child_leading_to(root, sender) && process_procfs_matches_namespace());
}

void end_requests_add(struct end_requests *requests, int number, double time)
{
    if (is_ambiguous(number))
        requests->last_ambiguous_time = fmax(requests->last_ambiguous_time, time);
    else
        requests->is_certain = true;
}

bool end_requests_cut_short(const struct end_requests *requests, double started, double ended)
{
    double time = requests->last_ambiguous_time;
    double leaving = fmin(fmax((time - started) * LEAVING_SHARE, MIN_LEAVING_SECONDS), MAX_LEAVING_SECONDS);
    return requests->is_certain || (time > 0 && ended - time <= leaving);
}
