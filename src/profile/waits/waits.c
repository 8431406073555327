#include "profile/waits/waits.h"

struct wait_finder *wait_finder_new(const struct process_tree *tree)
{
    (void)tree;
    return NULL;
}

void wait_describe(struct wait_finder *finder, const struct blocked_thread *thread, double now, struct wait *wait)
{
    (void)finder, (void)thread, (void)now;
    *wait = (struct wait){WAIT_OTHER};
}

void wait_finder_forget(struct wait_finder *finder, pid_t pid)
{
    (void)finder, (void)pid;
}
