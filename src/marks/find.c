/* Finds the recorders above this process. No variable announces them, since the job's environment stays as it is, and
 * none has to answer, so one that hangs cannot hold up the job: the socket only says which process to look in. */
#include "marks/table.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEEPEST_ANCESTRY 256
/* The search ends at the table, which comes early but for a late rank. */
#define HIGHEST_TABLE_DESCRIPTOR 16384

socklen_t mark_address(struct sockaddr_un *address, pid_t root, int slot)
{
    /* Containers can share abstract sockets, and yet have the same pids. */
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "jobmeter/marks/%u/%llu/%d/%d",
                          (unsigned)geteuid(), (unsigned long long)space.st_ino, (int)root, slot);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static pid_t recorder_of(pid_t root, int slot)
{
    struct sockaddr_un address;
    struct ucred peer = {0};
    socklen_t length = mark_address(&address, root, slot), peer_size = sizeof(peer);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return 0;
    bool is_ours = connect(fd, (struct sockaddr *)&address, length) == 0 &&
                   getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 && peer.uid == geteuid();
    close(fd);
    return is_ours ? peer.pid : 0;
}

static int open_table_of(pid_t recorder, pid_t root)
{
    char wanted[48];
    int length = snprintf(wanted, sizeof(wanted), "/memfd:" MARK_FILE_NAME, (int)root);
    for (int number = STDERR_FILENO + 1; recorder > 0 && number <= HIGHEST_TABLE_DESCRIPTOR; number++) {
        char path[48], target[sizeof(wanted)];
        snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)recorder, number);
        if (readlink(path, target, sizeof(target)) >= length && memcmp(target, wanted, (size_t)length) == 0)
            return open(path, O_RDWR | O_CLOEXEC);
    }
    return -1;
}

static pid_t parent_of(pid_t pid)
{
    char path[32], text[256];
    snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof(text) - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    const char *end_of_name = strrchr(text, ')');
    return end_of_name && strlen(end_of_name) > 4 ? (pid_t)strtol(end_of_name + 4, NULL, 10) : 0;
}

void mark_find_tables(pid_t pid, void (*found)(int fd, void *context), void *context)
{
    for (int depth = 0; pid > 0 && depth < DEEPEST_ANCESTRY; depth++, pid = parent_of(pid)) {
        for (int slot = 0; slot < MAX_RECORDINGS; slot++) {
            int fd = open_table_of(recorder_of(pid, slot), pid);
            if (fd >= 0) {
                found(fd, context);
                close(fd);
            }
        }
    }
}

struct mark_table *mark_map_table(int fd, struct mark_table *place)
{
    struct stat status;
    uint64_t magic;
    if (fstat(fd, &status) < 0 || (size_t)status.st_size < offsetof(struct mark_table, extension) ||
        pread(fd, &magic, sizeof(magic), 0) != sizeof(magic) || magic != MARK_MAGIC)
        return NULL;
    void *memory = mmap(place, sizeof(*place), PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* The file may lack the extension, and touching a page beyond its end would raise SIGBUS. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE), backed = ((size_t)status.st_size + page - 1) / page * page;
    if (backed < sizeof(*place) && mmap((char *)memory + backed, sizeof(*place) - backed, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
        if (!place)
            munmap(memory, sizeof(*place));
        return NULL;
    }
    return memory;
}
