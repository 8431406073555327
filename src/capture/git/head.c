#include "capture/git/head.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* git follows no more than this. */
#define MOST_SYMBOLIC_REFS 5

bool git_commit_parse(char commit[GIT_COMMIT_SIZE], const char *text)
{
    size_t digits = strspn(text, DIGITS "abcdef");
    bool is_hash = (digits == 40 || digits == 64) && strlen(text) == digits && strspn(text, "0") < digits;
    if (is_hash)
        text_copy(commit, GIT_COMMIT_SIZE, text);
    return is_hash;
}

static const char *read_packed(const struct git_checkout *checkout, const char *name, char commit[GIT_COMMIT_SIZE])
{
    char line[PATH_MAX], *path = xformat("%s/packed-refs", checkout->common);
    FILE *file = fopen(path, "re");
    const char *problem = file || errno == ENOENT ? GIT_UNBORN : GIT_HEAD_UNREADABLE;
    while (file && fgets(line, sizeof(line), file)) {
        char *rest = line, *hash = strsep(&rest, " ");
        if (rest && text_equal(text_trim(rest), name)) {
            problem = git_commit_parse(commit, hash) ? NULL : GIT_HEAD_UNREADABLE;
            break;
        }
    }
    if (file)
        fclose(file);
    free(path);
    return problem;
}

const char *git_head_read(const struct git_checkout *checkout, double start_unix, char commit[GIT_COMMIT_SIZE])
{
    char name[PATH_MAX] = "HEAD", text[PATH_MAX];
    for (int depth = 0; depth <= MOST_SYMBOLIC_REFS; depth++) {
        char *path = xformat("%s/%s", depth ? checkout->common : checkout->own, name);
        errno = 0;
        bool is_read = file_read_short(path, text, sizeof(text)), is_packed = depth && !is_read && errno == ENOENT;
        bool has_moved = is_read && git_file_changed_after(path, start_unix);
        free(path);
        if (has_moved)
            return "HEAD moved just as the job began";
        if (is_packed)
            return read_packed(checkout, name, commit);
        const char *value = is_read ? text_trim(text) : "", *next = text_after_prefix(value, "ref: ");
        if (git_commit_parse(commit, value))
            return NULL;
        if (!next || !text_starts_with(next, "refs/") || strstr(next, ".."))
            break;
        text_copy(name, sizeof(name), next);
    }
    return GIT_HEAD_UNREADABLE;
}
