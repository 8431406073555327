#include "base/file_server.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/process.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/wait.h>
#include <unistd.h>

/* This is enough for a call to another server. One that is only waiting for a CPU gets longer. */
#define BRIEF_WAIT_SECONDS 0.04

static atomic_bool has_been_silent;
static bool limits_waits;
static double seconds_waited;

bool file_server_client_is_loaded(void)
{
    return access("/proc/fs/nfsfs", F_OK) == 0;
}

bool file_server_path_is_on_nfs(const char *path)
{
    struct statfs system;
    if (!file_server_client_is_loaded())
        return false;
    char *existing = path_existing_part(path);
    bool holds = statfs(existing, &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
    free(existing);
    return holds;
}

static bool has_word_in_time(pid_t pid, int socket)
{
    struct pollfd word = {.fd = socket, .events = POLLIN};
    struct process_stat stat;
    double deadline = clock_monotonic() + FILE_SERVER_SILENCE_SECONDS;
    while (clock_poll(&word, 1, has_been_silent ? clock_monotonic() + BRIEF_WAIT_SECONDS : deadline) <= 0)
        if (clock_monotonic() >= deadline || (has_been_silent && !(process_stat_read(pid, &stat) && stat.state == 'R')))
            return clock_poll(&word, 1, 0) > 0;
    return true;
}

static bool await_answer(pid_t pid, int socket)
{
    char word;
    if (!has_word_in_time(pid, socket)) {
        kill(pid, SIGKILL);
        has_been_silent = true;
        return false;
    }
    bool has_answered = recv(socket, &word, 1, 0) == 1;
    waitpid(pid, NULL, 0);
    return has_answered;
}

bool file_server_call(void (*work)(void *data), void *data, size_t size)
{
    void *shared = file_server_client_is_loaded()
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                       : MAP_FAILED;
    int socket;
    bool has_answered = true;
    pid_t parent = getpid(), pid = shared == MAP_FAILED ? -1 : helper_fork(&socket);
    if (pid == 0) {
        helper_die_with_parent(parent);
        /* If it gets stuck, it must not keep the job's pipes open. */
        helper_drop_descriptors(&socket, 1);
        work(memcpy(shared, data, size));
        send(socket, "", 1, MSG_NOSIGNAL);
        _exit(0);
    }
    if (pid < 0) {
        work(data);
    } else {
        double since = clock_monotonic();
        has_answered = await_answer(pid, socket);
        seconds_waited += clock_monotonic() - since;
        close(socket);
        if (has_answered)
            memcpy(data, shared, size);
    }
    if (shared != MAP_FAILED)
        munmap(shared, size);
    return has_answered;
}

double file_server_seconds_waited(void)
{
    return seconds_waited;
}

void file_server_limit_waits(void)
{
    limits_waits = true;
}

bool file_server_could_hold_up_job(void)
{
    return limits_waits && file_server_client_is_loaded();
}

struct lookup {
    const char *path;
    struct stat status;
};

static void look_up(void *data)
{
    struct lookup *lookup = data;
    if (lstat(lookup->path, &lookup->status) < 0)
        lookup->status.st_mode = 0;
}

static void look_up_and_open(void *data)
{
    struct lookup *lookup = data;
    look_up(lookup);
    bool is_file = lookup->status.st_mode && file_is_regular(lookup->path);
    int fd = is_file ? open(lookup->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd >= 0)
        close(fd);
}

bool file_server_look_up(const char *path, struct stat *status)
{
    struct lookup lookup = {path};
    bool answers = true;
    if (file_server_could_hold_up_job())
        answers = file_server_call(look_up_and_open, &lookup, sizeof(lookup));
    else
        look_up(&lookup);
    *status = lookup.status;
    return answers;
}

bool file_server_answers(const char *path)
{
    return !file_server_could_hold_up_job() || file_server_look_up(path, &(struct stat){0});
}

bool file_server_is_silent(void)
{
    return has_been_silent;
}

void file_server_set_silent(bool is_silent)
{
    has_been_silent = is_silent;
}
