#include "compat/perun/log.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/file_server.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const names[] = {"DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"};
static int least_level = LOG_WARNING;
static char log_path[PATH_MAX];
static struct buffer *diverted;
static bool expects_job, waits_for_the_job;

int perun_log_level(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, names[i]))
            return (int)i;
    return text_equal(name, "WARN") ? LOG_WARNING : -1;
}

/* The folder is made each time, since the job may have deleted it. */
static int open_file(void)
{
    if (!*log_path || waits_for_the_job)
        return -1;
    char *folder = xformat("%.*s", (int)(text_basename(log_path) - log_path), log_path);
    if (*folder)
        folder_create(folder, &(struct error){0});
    free(folder);
    return open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

static void create_file(void)
{
    int fd = open_file();
    if (fd >= 0)
        close(fd);
    else if (*log_path && !waits_for_the_job)
        say("warning: cannot write to the log %s: %m", log_path);
}

static bool would_fill_the_working_folder(const char *path)
{
    char *here = getcwd(NULL, 0), *prefix = xformat("%s/", here ? here : ".");
    bool lies_here = *path == '/' ? text_starts_with(path, prefix) : *path && !text_starts_with(path, "../");
    bool is_first = lies_here && folder_is_empty(".");
    free(prefix);
    free(here);
    return is_first;
}

void perun_log_expect_job(void)
{
    expects_job = true;
}

void perun_log_open(const char *level, const char *path)
{
    least_level = perun_log_level(level) < 0 ? LOG_WARNING : perun_log_level(level);
    text_copy(log_path, sizeof(log_path), path);
    waits_for_the_job = expects_job && *path && (!file_server_answers(path) || would_fill_the_working_folder(path));
    create_file();
}

void perun_log_after_job(void)
{
    waits_for_the_job = false;
    create_file();
}

void perun_log_divert(struct buffer *text)
{
    diverted = text;
}

bool perun_logs(enum log_level level)
{
    return (int)level >= least_level;
}

void perun_log(enum log_level level, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = perun_logs(level) ? vasprintf(&text, format, args) : -1;
    va_end(args);
    if (length < 0)
        return;
    int fd = open_file();
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
        text_make_printable(line);
        if (fd >= 0 && dprintf(fd, "[%s][%s] %s\n", clock_format(clock_unix()).text, names[level], line) >= 0)
            continue;
        const char *label = level == LOG_WARNING ? "warning: " : "";
        if (diverted)
            buffer_printf(diverted, "jobmeter: %s%s\n", label, line);
        else
            say("%s%s", label, line);
    }
    if (fd >= 0)
        close(fd);
    free(text);
}
