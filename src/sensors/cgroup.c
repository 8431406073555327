#include "sensors/cgroup.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#define LARGEST_TABLE (8U << 20)
#define PATH_SIZE 1024

static void read_table(struct buffer *table, const char *procfs, pid_t pid, const char *name)
{
    char *path = pid ? xformat("%s/%d/%s", procfs, (int)pid, name) : xformat("%s/self/%s", procfs, name);
    file_read_all(path, LARGEST_TABLE, table);
    free(path);
}

void cgroup_tables_read(struct cgroup_tables *tables, const char *procfs, pid_t pid)
{
    *tables = (struct cgroup_tables){0};
    read_table(&tables->memberships, procfs, pid, "cgroup");
    read_table(&tables->mounts, procfs, 0, "mountinfo");
}

void cgroup_tables_free(struct cgroup_tables *tables)
{
    buffer_free(&tables->memberships);
    buffer_free(&tables->mounts);
}

/*
 * Returns whether a list with commas, which ends at a colon or the line's end, has `word`. An empty list has the empty
 * word.
 */
static bool list_has(const char *list, const char *word)
{
    for (;; list++) {
        size_t length = strcspn(list, ",:\n");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length;
        if (*list != ',')
            return false;
    }
}

/* Lines are "ID:CONTROLLERS:PATH", with no controllers for v2. */
static bool find_membership(const char *table, const char *controller, char path[PATH_SIZE])
{
    for (const char *line = table; line; line = scan_next_line(line)) {
        const char *list = line + strcspn(line, ":\n");
        const char *end = *list == ':' ? list + 1 + strcspn(list + 1, ":\n") : list;
        if (*end == ':' && list_has(list + 1, controller)) {
            snprintf(path, PATH_SIZE, "%.*s", (int)strcspn(end + 1, "\n"), end + 1);
            return true;
        }
    }
    return false;
}

/* mountinfo writes a blank or a backslash as three octal digits after a backslash. */
static void unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
}

static bool is_mount_of(const char *line, int version, const char *controller)
{
    const char *cursor = memmem(line, strcspn(line, "\n"), " - ", 3);
    char type[16], options[PATH_SIZE];
    if (!cursor)
        return false;
    cursor += 2;
    if (!scan_word(&cursor, type, sizeof(type)) || !text_equal(type, version == 2 ? "cgroup2" : "cgroup"))
        return false;
    scan_skip_words(&cursor, 1);
    return version == 2 || (scan_word(&cursor, options, sizeof(options)) && list_has(options, controller));
}

/* The mount table describes a captured tree as if it were /sys. Under a host's real /sys, which a container has mounted
 * elsewhere, the same path would lead to the host's cgroup and not to ours. */
static bool is_copy(const char *sysfs)
{
    struct statfs about;
    return statfs(sysfs, &about) < 0 || about.f_type != SYSFS_MAGIC;
}

/* A container often has only its own part of the hierarchy mounted: the mount's root. */
static bool place_under_mount(const char *line, const char *sysfs, const char *path, struct cgroup *cgroup)
{
    char root[PATH_SIZE], point[PATH_SIZE];
    scan_skip_words(&line, 3);
    if (!scan_word(&line, root, sizeof(root)) || !scan_word(&line, point, sizeof(point)))
        return false;
    unescape(root);
    unescape(point);
    size_t hidden = text_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(path, root, hidden) != 0 || (path[hidden] && path[hidden] != '/') ||
        text_starts_with(path + hidden, "/.."))
        return false;
    bool in_sysfs = text_starts_with(point, "/sys/") && is_copy(sysfs);
    snprintf(cgroup->folder, sizeof(cgroup->folder), "%s%s", in_sysfs ? sysfs : "",
             point + (in_sysfs ? strlen("/sys") : 0));
    cgroup->mount_length = strlen(cgroup->folder);
    if (!text_equal(path + hidden, "/"))
        text_copy(cgroup->folder + cgroup->mount_length, sizeof(cgroup->folder) - cgroup->mount_length, path + hidden);
    return true;
}

bool cgroup_find(const struct cgroup_tables *tables, const char *sysfs, const char *controller, struct cgroup *cgroup)
{
    char path[PATH_SIZE];
    const char *memberships = buffer_text(&tables->memberships);
    cgroup->version = find_membership(memberships, controller, path) ? 1 : 2;
    if (cgroup->version == 2 && !find_membership(memberships, "", path))
        return false;
    /* The last match wins, since a later mount covers an earlier one. */
    bool found = false;
    for (const char *line = buffer_text(&tables->mounts); line; line = scan_next_line(line))
        if (is_mount_of(line, cgroup->version, controller) && place_under_mount(line, sysfs, path, cgroup))
            found = true;
    return found;
}

bool cgroup_go_up(struct cgroup *cgroup)
{
    char *slash = strrchr(cgroup->folder + cgroup->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}
