/* Decides whether signals cut a job short, since it may handle them and exit with 0. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* It starts zeroed. */
struct end_requests {
    bool is_certain; /* SIGINT or SIGTERM came. */
    /* This is when SIGHUP or SIGQUIT last came. Those may only ask for a reload or a stack dump. */
    double last_ambiguous_time;
};

bool end_request_is_signal(int number);
/* Returns whether this is such a signal, and the job does not ignore it. */
bool end_request_reaches(pid_t job, int number);
/*
 * Returns whether `sender` is known to be `root` or one of its descendants. Nothing is known of one that has been
 * reaped.
 */
bool end_request_is_from_under(pid_t root, pid_t sender);

void end_requests_add(struct end_requests *requests, int number, double time);
/* Returns whether they cut short a job that ran between these monotonic times. */
bool end_requests_cut_short(const struct end_requests *requests, double started, double ended);
