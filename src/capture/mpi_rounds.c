#include "capture/mpi_rounds.h"

#include "base/file.h"
#include "base/memory.h"
#include "capture/command_words.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The names of a program's libraries come before its code. */
#define SEARCHED_BYTES (4U << 20)

bool launch_serves_mpi(const struct launch *launch)
{
    switch (launch->launcher) {
    case LAUNCHER_OPEN_MPI:
    case LAUNCHER_MPICH:
    case LAUNCHER_PALS:
    case LAUNCHER_JSRUN:
    case LAUNCHER_PMIX:
        return true;
    case LAUNCHER_SLURM:
    case LAUNCHER_FLUX:
        return getenv("PMI_FD") || getenv("PMIX_RANK");
    default:
        return false;
    }
}

static int open_program(const char *name)
{
    char *path = strchr(name, '/') ? xstrdup(name) : file_find_program(name);
    int fd = path && file_is_regular(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    free(path);
    return fd;
}

bool command_is_mpi_program(char *const *command)
{
    /* Each name starts with the zero that ends the one before it in the string table. */
    static const char libraries[][16] = {"\0libmpi.so", "\0libmpi_", "\0libmpich", "\0libmpifort"};
    int fd = open_program(command[command_skip_wrappers(command)]);
    if (fd < 0)
        return false;
    char *start = xmalloc(SEARCHED_BYTES);
    ssize_t size = read(fd, start, SEARCHED_BYTES);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(libraries) && size > SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0; i++)
        found |= memmem(start, (size_t)size, libraries[i], 1 + strlen(libraries[i] + 1)) != NULL;
    free(start);
    close(fd);
    return found;
}
