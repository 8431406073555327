#include "base/program.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The output goes to a file and not to a pipe, which a process that the program leaves behind would hold open. */
static int new_capture(void)
{
    int first = memfd_create("output", MFD_CLOEXEC);
    if (first < 0)
        return -1;
    int clear_of_streams = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return clear_of_streams;
}

static void read_capture(int fd, struct buffer *out)
{
    char chunk[8192];
    for (ssize_t size; (size = pread(fd, chunk, sizeof(chunk), (off_t)out->size)) > 0;)
        buffer_append(out, chunk, (size_t)size);
    close(fd);
}

static int spawn_and_wait(char **argv, const posix_spawn_file_actions_t *actions, struct error *err)
{
    /* If it were inherited as ignored, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    pid_t pid;
    int status;
    errno = posix_spawnp(&pid, argv[0], actions, NULL, argv, environ);
    if (errno || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return error_from_errno(err, "cannot run %s", argv[0]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int program_run(struct name_list *words, bool is_verbose, struct program_output *output, struct error *err)
{
    if (is_verbose)
        words_print(words);
    int out = output ? new_capture() : STDERR_FILENO, complaints = output ? new_capture() : STDERR_FILENO, status;
    if (out < 0 || complaints < 0) {
        status = error_from_errno(err, "cannot take the output of %s", words->items[0]);
    } else {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
        if (output) {
            posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        }
        status = spawn_and_wait(words_argv(words), &actions, err);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (output && out >= 0)
        read_capture(out, &output->out);
    if (output && complaints >= 0)
        read_capture(complaints, &output->complaints);
    name_list_free(words);
    return status;
}

void program_output_free(struct program_output *output)
{
    buffer_free(&output->out);
    buffer_free(&output->complaints);
}

const char *program_last_line(struct buffer *text)
{
    const char *trimmed = text->size ? text_trim(text->data) : "", *newline = strrchr(trimmed, '\n');
    return newline ? newline + 1 : *trimmed ? trimmed : "it gave no reason";
}
