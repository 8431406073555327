#include "base/output.h"

#include "base/links.h"
#include "base/memory.h"
#include "base/permissions.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_DRAFT_NAMES 100

static void forget_names(struct output *output)
{
    memory_remove_file_on_failure(NULL);
    free(output->draft);
    free(output->target);
    output->draft = output->target = NULL;
}

/* A killed writer may have left a draft under this pid, which repeats in containers. */
static int create_draft(struct output *output, mode_t mode)
{
    for (int attempt = 0; attempt < MAX_DRAFT_NAMES; attempt++) {
        char *draft = xformat("%s.%d-%d.tmp", output->target, (int)getpid(), attempt);
        int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0) {
            memory_remove_file_on_failure(output->draft = draft);
            return fd;
        }
        free(draft);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

static int open_draft(struct output *output, bool is_typed)
{
    struct stat old;
    if (lstat(output->target, &old) < 0 || !S_ISREG(old.st_mode))
        return create_draft(output, DEFFILEMODE);
    /* A file that another user has left at the name must not make the results more open than the umask allows. */
    if (!is_typed && old.st_uid != geteuid())
        return create_draft(output, (old.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR);
    int fd = create_draft(output, old.st_mode & (S_IRUSR | S_IWUSR));
    if (fd >= 0)
        permissions_copy(fd, output->target, &old);
    return fd;
}

static int copy_descriptor(int fd)
{
    errno = EBADF;
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int open_typed(struct output *output)
{
    struct stat file;
    /* This lets the kernel refuse a link that another user has laid in a folder such as /tmp. */
    bool exists = stat(output->path, &file) == 0;
    if (!exists && errno != ENOENT)
        return -1;
    int own = link_own_descriptor(output->target);
    if (own >= 0)
        return copy_descriptor(own);
    /* What is still a link is another process's descriptor. */
    if (exists && (!S_ISREG(file.st_mode) || link_exists(output->target)))
        return open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (S_ISREG(file.st_mode) ? O_APPEND : 0));
    int fd = open_draft(output, true);
    /* A link may lead to a writable file in a folder that takes no draft. */
    bool needs_no_draft = fd < 0 && errno == EACCES && exists && !text_equal(output->path, output->target);
    return needs_no_draft ? open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC) : fd;
}

static int open_path(struct output *output, const char *path, bool is_typed, struct error *err)
{
    *output = (struct output){.stream = stdout, .path = "to standard output"};
    if (!path || text_equal(path, "-"))
        return 0;
    *output = (struct output){.path = path, .target = is_typed ? link_resolve(path) : xstrdup(path)};
    int fd = is_typed ? open_typed(output) : open_draft(output, false);
    if (fd >= 0 && (output->stream = fdopen(fd, "w")))
        return 0;
    error_from_errno(err, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    output_abandon(output);
    return -1;
}

int output_open(struct output *output, const char *path, struct error *err)
{
    return open_path(output, path, false, err);
}

int output_open_typed(struct output *output, const char *path, struct error *err)
{
    return open_path(output, path, true, err);
}

void output_abandon(struct output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft)
        unlink(output->draft);
    forget_names(output);
}

int output_finish(struct output *output, struct error *err)
{
    bool done = fflush(output->stream) == 0 && !ferror(output->stream);
    if (done && output->stream != stdout) {
        done = fclose(output->stream) == 0 && (!output->draft || rename(output->draft, output->target) == 0);
        output->stream = NULL;
    }
    if (done) {
        forget_names(output);
        return 0;
    }
    error_from_errno(err, "cannot write %s", output->path);
    output_abandon(output);
    return -1;
}

static int save(const char *path, bool is_typed, const char *text, struct error *err)
{
    struct output output;
    if (open_path(&output, path, is_typed, err) < 0)
        return -1;
    fputs(text, output.stream);
    return output_finish(&output, err);
}

int output_save(const char *path, const char *text, struct error *err)
{
    return save(path, false, text, err);
}

int output_save_typed(const char *path, const char *text, struct error *err)
{
    return save(path, true, text, err);
}
