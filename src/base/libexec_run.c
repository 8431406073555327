#include "base/file.h"
#include "base/libexec.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The dynamic loader exits with this when a library is missing. */
#define LOADER_FAILURE_STATUS 127

static int explain_failure(const char *program, int status, int complaints, struct error *err)
{
    char complaint[sizeof(err->message)] = "";
    if (pread(complaints, complaint, sizeof(complaint) - 1, 0) <= 0)
        snprintf(complaint, sizeof(complaint), "%s", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no message");
    text_make_printable(text_trim(complaint));
    if (WIFEXITED(status) && WEXITSTATUS(status) == LIBEXEC_REFUSAL_STATUS)
        return error_set(err, "%s", complaint);
    error_set(err, "%s failed: %s", program, text_trim(complaint));
    bool lacks_library = WIFEXITED(status) && WEXITSTATUS(status) == LOADER_FAILURE_STATUS;
    return error_advise(err, lacks_library ? ELIBACC : 0, NULL);
}

/* `streams` become the program's stdin, stdout and stderr. */
static int run_with_streams(const char *program, const char *argument, const int streams[3], struct error *err)
{
    int code = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Where jobmeter was started without some of its own, they may have those very numbers, in another order. */
    int copies[3];
    for (int fd = 0; fd < 3; fd++) {
        copies[fd] = fcntl(streams[fd], F_DUPFD_CLOEXEC, 3);
        code = code ? code : posix_spawn_file_actions_adddup2(&actions, copies[fd], fd);
    }
    /* If it were inherited as ignored, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    int status = 0;
    if (!code)
        code = posix_spawn(&pid, program, &actions, NULL, (char *[]){(char *)program, (char *)argument, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    for (int fd = 0; fd < 3; fd++)
        if (copies[fd] >= 0)
            close(copies[fd]);
    if (code)
        return error_set(err, "cannot run %s: %s", program, strerror(code));
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_from_errno(err, "cannot wait for %s", program);
    return status == 0 ? 0 : explain_failure(program, status, streams[2], err);
}

int libexec_run(const char *program, const char *argument, const struct buffer *text, int out, const char *fix,
                struct error *err)
{
    int input = memfd_create("input", MFD_CLOEXEC), complaints = memfd_create("complaints", MFD_CLOEXEC);
    bool is_ready = input >= 0 && complaints >= 0 && file_write_all(input, text->data, text->size) == text->size &&
                    lseek(input, 0, SEEK_SET) == 0;
    int status = is_ready ? run_with_streams(program, argument, (const int[]){input, out, complaints}, err)
                          : error_from_errno(err, "cannot hand its input to %s", program);
    if (input >= 0)
        close(input);
    if (complaints >= 0)
        close(complaints);
    return status < 0 && err->code == ELIBACC ? error_advise(err, 0, fix) : status;
}
