#include "profile/access.h"

#include "base/memory.h"
#include "base/text.h"
#include "sensors/job/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct access {
    int relay;
    struct layers *layers;
};

struct access *access_new(int relay, struct layers *layers)
{
    return xmemdup(&(struct access){relay, layers}, sizeof(struct access));
}

int access_open_memory(struct access *access, pid_t pid)
{
    (void)access;
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/mem", (int)pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void parse_call(const char *text, struct system_call *call)
{
    if (text_starts_with(text, "running")) {
        call->state = CALL_RUNNING;
        return;
    }
    char *cursor;
    call->number = strtol(text, &cursor, 10);
    call->state = call->number < 0 ? CALL_OUTSIDE : CALL_BLOCKED;
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(cursor, &cursor, 16);
    call->sp = strtoull(cursor, &cursor, 16);
    call->pc = strtoull(cursor, &cursor, 16);
}

void access_read_call(struct access *access, pid_t pid, pid_t tid, int *kept_fd, struct system_call *call)
{
    (void)access;
    char text[256];
    *call = (struct system_call){0};
    if (job_process_read_file(kept_fd, pid, tid, "syscall", text, sizeof(text)))
        parse_call(text, call);
}

void access_free(struct access *access)
{
    if (access && access->relay >= 0)
        close(access->relay);
    free(access);
}
