#include "viewer/gcp/interruption.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *_Atomic exit_message;
static const char *const *_Atomic temporary_paths;

static void end(int number)
{
    for (const char *const *path = temporary_paths; path && *path; path++)
        if (unlink(*path) < 0)
            rmdir(*path);
    const char *text = exit_message;
    if (text)
        (void)!write(STDERR_FILENO, text, strlen(text));
    raise(number);
}

static void catch_signals(void)
{
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, 0}; *number; number++) {
        struct sigaction action;
        /* A signal that is ignored, as under nohup, stays ignored. */
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(*number, &(struct sigaction){.sa_handler = end, .sa_flags = (int)SA_RESETHAND}, NULL);
    }
}

void interruption_prints(const char *text)
{
    exit_message = text;
    catch_signals();
}

void interruption_removes(const char *const *paths)
{
    temporary_paths = paths;
    catch_signals();
}
