/*
 * A signal log for the Python package, which is no part of the API. A script may handle a signal that was sent to its
 * pid alone, and no other process learns of that. So a handler here logs the signal, and then calls the interpreter's.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* python/jobmeter/_signals.py has the same layout. */
#define LOG_SIZE 64

struct signal_log {
    _Atomic uint64_t count;
    struct logged_signal {
        uint64_t number, sender, nanoseconds;
    } latest[LOG_SIZE];
};

#pragma GCC visibility push(default)
extern struct signal_log jobmeter_private_signal_log;
void jobmeter_private_log_signal(int number, bool is_wanted);
#pragma GCC visibility pop

struct signal_log jobmeter_private_signal_log;

/* Each is set once, since another library may have saved our handler, to call it or put it back at any later time. */
static void (*_Atomic handlers[NSIG])(int);

static void log_and_handle(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    struct sigaction action;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    /* Such a library may call it with the number alone. */
    bool has_info = sigaction(number, NULL, &action) == 0 && action.sa_sigaction == log_and_handle &&
                    (action.sa_flags & SA_SIGINFO);
    struct signal_log *log = &jobmeter_private_signal_log;
    log->latest[atomic_fetch_add(&log->count, 1) % LOG_SIZE] = (struct logged_signal){
        (uint64_t)number, has_info ? (uint64_t)info->si_pid : 0, (uint64_t)now.tv_sec * 1000000000U + now.tv_nsec};
    errno = saved;
    handlers[number](number);
}

/* The signal keeps its mask and flags. One without a handler is left alone. */
void jobmeter_private_log_signal(int number, bool is_wanted)
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) < 0 || is_wanted == (action.sa_sigaction == log_and_handle))
        return;
    if (is_wanted) {
        if ((action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
            (handlers[number] && handlers[number] != action.sa_handler))
            return;
        handlers[number] = action.sa_handler;
        action.sa_sigaction = log_and_handle;
        action.sa_flags |= SA_SIGINFO;
    } else {
        action.sa_handler = handlers[number];
        action.sa_flags &= ~SA_SIGINFO;
    }
    sigaction(number, &action, NULL);
}
