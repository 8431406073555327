#include "base/path.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

char *path_parent(const char *path)
{
    char *copy = xstrdup(path), *parent = xstrdup(dirname(copy));
    free(copy);
    return parent;
}

char *path_existing_part(const char *path)
{
    char *part = xstrdup(path);
    while (!file_exists(part) && !text_equal(part, ".") && !text_equal(part, "/")) {
        char *parent = path_parent(part);
        free(part);
        part = parent;
    }
    return part;
}

/* Adds the path's last part to what `resolve` makes of the rest. */
static char *resolve_by_parent(const char *path, char *(*resolve)(const char *))
{
    char *parent = path_parent(path), *above = resolve(parent), *copy = xstrdup(path), *resolved = NULL;
    const char *last = basename(copy);
    if (above && text_equal(last, ".."))
        resolved = path_parent(above);
    else if (above && text_equal(last, "."))
        resolved = xstrdup(above);
    else if (above)
        resolved = xformat("%s/%s", text_equal(above, "/") ? "" : above, last);
    free(copy);
    free(above);
    free(parent);
    return resolved;
}

char *path_absolute(const char *path)
{
    if (!path[strspn(path, "/")])
        return xstrdup("/");
    if (!text_equal(path, "."))
        return resolve_by_parent(path, path_absolute);
    /* A shell that stands in a deleted folder still knows its name. */
    char *here = getcwd(NULL, 0);
    const char *known = getenv("PWD");
    return here || !known || *known != '/' ? here : path_canonical(known);
}

char *path_canonical(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || text_equal(path, "/"))
        return resolved;
    return text_equal(path, ".") ? path_absolute(path) : resolve_by_parent(path, path_canonical);
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = text_equal(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

char *path_shortest(const char *path)
{
    char *here = getcwd(NULL, 0);
    bool is_beneath = here && path_is_within(path, here) && path[strlen(here)] == '/';
    char *shortest = xstrdup(is_beneath ? path + strlen(here) + 1 : path);
    free(here);
    return shortest;
}

char *path_relative(const char *path, const char *from)
{
    size_t common = 0;
    for (size_t i = 0; path[i] && path[i] == from[i]; i++)
        if (path[i] == '/')
            common = i + 1;
    struct buffer way = {0};
    for (const char *slash = from + common; (slash = strchr(slash, '/')); slash++)
        buffer_add(&way, "../");
    buffer_add(&way, path + common);
    return buffer_take(&way);
}
