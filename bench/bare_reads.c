/* The floor for a sampler: ten times a second it rereads files that it keeps open, parses nothing, and appends one
 * block. Usage: bare_reads OUTPUT PID... */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MOST_FILES 4096

static int files[MOST_FILES], file_count;

static void keep(const char *folder, const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%s/%s", folder, name);
    int fd = open(path, O_RDONLY);
    if (fd >= 0 && file_count < MOST_FILES)
        files[file_count++] = fd;
}

int main(int argc, char **argv)
{
    static const char *const machine[] = {"stat",         "meminfo",         "diskstats",  "net/dev",
                                          "pressure/cpu", "pressure/memory", "pressure/io"};
    static char text[65536];
    int output = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0666) : -1;
    if (output < 0)
        return 2;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_FILES, MOST_FILES});
    for (size_t i = 0; i < sizeof(machine) / sizeof(machine[0]); i++)
        keep(".", machine[i]);
    for (int i = 2; i < argc; i++) {
        keep(argv[i], "stat");
        keep(argv[i], "io");
        keep(argv[i], "schedstat");
    }
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        for (int i = 0; i < file_count; i++)
            if (pread(files[i], text, sizeof(text), 0) < 0)
                return 1;
        if (write(output, text, 100) < 0)
            return 1;
    }
}
