#include "viewer/log_path.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

#define BUCKET_SCHEME "gs://"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

bool log_path_is_url(const char *path)
{
    size_t scheme = strspn(path, LETTERS_AND_DIGITS);
    return scheme && text_starts_with(path + scheme, "://");
}

bool log_path_is_in_bucket(const char *path)
{
    return text_starts_with(path, BUCKET_SCHEME);
}

static char *resolve(char *path)
{
    char *real = realpath(path, NULL), *slash = strrchr(path, '/');
    if (real || text_equal(path, "."))
        return real ? real : xstrdup(path);
    if (slash)
        *slash = '\0';
    char here[] = ".";
    char *parent = slash == path ? xstrdup("") : resolve(slash ? path : here);
    real = xformat("%s/%s", text_equal(parent, "/") ? "" : parent, slash ? slash + 1 : path);
    free(parent);
    return real;
}

char *log_path_normalize(const char *path)
{
    char *copy = xstrdup(path);
    size_t shortest = log_path_is_url(path) ? strcspn(path, ":") + strlen("://") : 1;
    for (size_t length = strlen(copy); length > shortest && copy[length - 1] == '/';)
        copy[--length] = '\0';
    if (log_path_is_url(path))
        return copy;
    char *real = resolve(copy);
    free(copy);
    return real;
}

static int check_bucket_name(const char *path, struct error *err)
{
    const char *bucket = path + strlen(BUCKET_SCHEME);
    size_t length = strcspn(bucket, "/");
    if (length && strspn(bucket, LETTERS_AND_DIGITS "-_.") == length)
        return 0;
    return error_set(err, "%s names no bucket: a bucket's name is made of a-z, 0-9, '-', '_' and '.'", path);
}

int log_path_check(const char *path, struct error *err)
{
    char *printable = xstrdup(path);
    text_make_printable(printable);
    bool is_plain = text_equal(path, printable);
    free(printable);
    if (!is_plain)
        return error_set(err, "%s: a log path must be UTF-8 text without control characters", path);
    if (log_path_is_url(path))
        return log_path_is_in_bucket(path) ? check_bucket_name(path, err) : 0;
    if (file_exists(path) && !folder_exists(path))
        return error_set(err, "%s is not a folder", path);
    return access(path, R_OK | X_OK) == 0 ? 0 : error_from_errno(err, "cannot read the folder %s", path);
}

char *log_path_bucket(const char *path)
{
    size_t scheme = strlen(BUCKET_SCHEME);
    return xformat("%.*s", (int)(scheme + strcspn(path + scheme, "/")), path);
}
