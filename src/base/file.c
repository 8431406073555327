#include "base/file.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/sort.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_keeping_errno(int fd)
{
    int saved = errno;
    close(fd);
    errno = saved;
}

bool file_read_short(const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close_keeping_errno(fd);
    if (length < 0)
        return false;
    while (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return true;
}

bool file_read_u64(const char *path, uint64_t *value)
{
    char text[32];
    const char *cursor = text;
    if (!file_read_short(path, text, sizeof(text)))
        return false;
    errno = ENODATA;
    return scan_u64(&cursor, value);
}

bool file_read_all(const char *path, size_t limit, struct buffer *out)
{
    enum {
        CHUNK = 8192
    };
    buffer_truncate(out, 0);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length;
    while ((length = read(fd, buffer_reserve(out, CHUNK), CHUNK)) > 0) {
        buffer_truncate(out, out->size + (size_t)length);
        if (out->size > limit) {
            errno = EFBIG;
            break;
        }
    }
    close_keeping_errno(fd);
    return length == 0;
}

size_t file_write_all(int fd, const void *data, size_t size)
{
    size_t written = 0;
    while (written < size) {
        ssize_t length = write(fd, (const char *)data + written, size - written);
        if (length < 0 && errno == EINTR)
            continue;
        if (length <= 0)
            break;
        written += (size_t)length;
    }
    return written;
}

bool file_append_missing_part(int original, int copy)
{
    struct stat status;
    off_t done = lseek(copy, 0, SEEK_END);
    if (done < 0 || fstat(original, &status) < 0)
        return false;
    ssize_t size = 1;
    while (done < status.st_size && size > 0)
        size = sendfile(copy, original, &done, (size_t)(status.st_size - done));
    return size >= 0;
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool folder_exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int folder_create(const char *path, struct error *err)
{
    if (mkdir(path, 0777) == 0)
        return 0;
    int code = errno;
    if (folder_exists(path))
        return 0;
    const char *slash = strrchr(path, '/');
    if (code == ENOENT && slash && slash != path) {
        char *parent = xformat("%.*s", (int)(slash - path), path);
        int status = folder_create(parent, err);
        free(parent);
        if (status < 0 || mkdir(path, 0777) == 0)
            return status;
        code = errno;
        if (folder_exists(path))
            return 0;
    }
    errno = code == EEXIST ? ENOTDIR : code;
    return error_from_errno(err, "cannot create the folder %s", path);
}

int folder_create_private(const char *path, struct error *err)
{
    mode_t mask = umask(077);
    int status = folder_create(path, err);
    umask(mask);
    return status;
}

static const char *next_name(DIR *folder)
{
    const struct dirent *entry;
    while ((entry = readdir(folder)) && (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..")))
        continue;
    return entry ? entry->d_name : NULL;
}

bool folder_is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool is_empty = !next_name(folder);
    closedir(folder);
    return is_empty;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool folder_list(const char *path, struct name_list *names)
{
    *names = (struct name_list){0};
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const char *name; (name = next_name(folder));)
        name_list_add(names, name);
    closedir(folder);
    ARRAY_SORT(*names, compare_names);
    return true;
}

char *file_find_program(const char *name)
{
    char *found = NULL, *here = getcwd(NULL, 0);
    for (const char *folder = getenv("PATH"); folder && *folder && !found; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        found = *folder == '/' ? xformat("%.*s/%s", length, folder, name)
                               : xformat("%s/%.*s/%s", here ? here : ".", length, folder, name);
        if (!file_is_regular(found) || access(found, X_OK) < 0) {
            free(found);
            found = NULL;
        }
        folder += length;
    }
    free(here);
    return found;
}
