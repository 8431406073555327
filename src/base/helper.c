#include "base/helper.h"

#include "base/clock.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static char *argument_area;
static size_t argument_area_size;

void helper_remember_arguments(int argc, char **argv)
{
    argument_area = argv[0];
    argument_area_size = (size_t)(argv[argc - 1] - argv[0]) + strlen(argv[argc - 1]) + 1;
}

pid_t helper_fork(int *socket)
{
    int ends[2];
    *socket = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pid_t pid = fork();
    int code = errno;
    close(ends[pid == 0 ? 0 : 1]);
    if (pid < 0)
        close(ends[0]);
    else
        *socket = ends[pid == 0 ? 1 : 0];
    errno = code;
    return pid;
}

static size_t append_word(size_t used, const char *word)
{
    size_t size = strlen(word) + 1;
    if (used + size > argument_area_size)
        return used;
    memcpy(argument_area + used, word, size);
    return used + size;
}

void helper_rename(const char *name, char *const *words)
{
    prctl(PR_SET_NAME, name);
    if (!argument_area)
        return;
    memset(argument_area, 0, argument_area_size);
    size_t used = append_word(0, name);
    for (; words && *words; words++)
        used = append_word(used, *words);
}

void helper_replace_arguments(char *const *words, char *const *replacements)
{
    size_t count = 0;
    while (words[count])
        count++;
    /* Our own options come first, so the command's words are matched from the end. */
    for (char *end = argument_area + argument_area_size; count-- > 0;) {
        size_t size = strlen(words[count]) + 1;
        if (size > (size_t)(end - argument_area) || memcmp(end - size, words[count], size) != 0)
            return;
        end -= size;
        strncpy(end, replacements[count], size - 1);
    }
}

struct kept_descriptors {
    const int *fds;
    size_t count;
    int listing;
};

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void close_unless_kept(int fd, void *context)
{
    const struct kept_descriptors *kept = context;
    if (fd > STDERR_FILENO && fd != kept->listing &&
        !(kept->count && bsearch(&fd, kept->fds, kept->count, sizeof(fd), compare_descriptors)))
        close(fd);
}

void helper_drop_descriptors(int *keep, size_t count)
{
    if (count)
        qsort(keep, count, sizeof(*keep), compare_descriptors);
    /* The listing gets the lowest free number, and must stay open while it is read. */
    struct kept_descriptors kept = {keep, count, open("/", O_PATH | O_CLOEXEC)};
    close(kept.listing);
    if (!process_each_number("/proc/self/fd", close_unless_kept, &kept))
        for (int fd = 0; fd < 1024; fd++)
            close_unless_kept(fd, &kept);

    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (null < 0)
            close(fd);
        else
            dup2(null, fd);
    }
    if (null > STDERR_FILENO)
        close(null);
}

void helper_die_with_parent(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(0);
}

bool helper_reap(pid_t pid, double deadline, int *status)
{
    /* Every caller has SIGCHLD blocked, so it waits here as a pending signal. */
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    for (;;) {
        pid_t reaped = waitpid(pid, status, WNOHANG);
        double left = deadline - clock_monotonic();
        if (reaped != 0 || left <= 0)
            return reaped > 0;
        struct timespec pause = clock_timespec(left < 0.02 ? left : 0.02);
        sigtimedwait(&child_ended, NULL, &pause);
    }
}

void helper_lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && most < limit.rlim_cur)
        setrlimit(resource, &(struct rlimit){most, limit.rlim_max});
}
