#include "capture/attaching.h"

#include "base/clock.h"
#include "base/command_line.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "capture/group_signals.h"
#include "capture/profiler/client.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_PROC_FILE (8U << 20)
#define REAP_WAIT_SECONDS 0.5

char **attaching_command_of(pid_t pid, const char *fallback)
{
    struct buffer text = {0};
    if (pid)
        command_line_read(pid, LARGEST_PROC_FILE, &text);
    /* A process that sets its title pads it with empty words. */
    while (text.size && !text.data[text.size - 1])
        text.size--;
    if (!text.size)
        buffer_append(&text, fallback, strlen(fallback) + 1);
    char **words = command_line_split(&text);
    for (char **word = words; *word; word++)
        *word = xstrdup(*word);
    buffer_free(&text);
    /* Its shell put the values of its variables into the command, and this process may not have them. */
    if (pid && environment_read(pid, &text))
        secrets_add_environment(&text);
    buffer_free(&text);
    return words;
}

bool attaching_needs_ptracer(const struct settings *settings, pid_t script)
{
    char path[32];
    if (profiler_depth(settings) == PROFILE_OFF ||
        yama_limit(settings_text(settings, SETTING_PROCFS)) != YAMA_ANCESTORS_ONLY)
        return false;
    snprintf(path, sizeof(path), "/proc/%d/mem", (int)script);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd < 0;
}

int attaching_detach(const char *after_pid, pid_t script, struct error *err)
{
    pid_t starter = getpid(), pid = fork();
    if (pid < 0)
        return error_from_errno(err, "cannot go on in the background");
    if (pid > 0)
        _exit(0);
    if (script)
        group_signals_start(script);
    setsid();
    if (after_pid)
        printf("%d%s\n", (int)getpid(), after_pid);
    fflush(stdout);
    for (double deadline = clock_monotonic() + REAP_WAIT_SECONDS;
         kill(starter, 0) == 0 && clock_monotonic() < deadline;)
        usleep(200);
    return 0;
}
