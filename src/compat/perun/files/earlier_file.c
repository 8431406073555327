#include "compat/perun/files/earlier_file.h"

#include "base/file.h"
#include "base/links.h"
#include "base/text.h"
#include "compat/perun/files/load.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define START_BYTES 4096
#define EMPTY_LIST "[]\n"

int perun_check_earlier_file(const char *path, const char *signature, struct error *err)
{
    char start[START_BYTES] = "";
    if (!file_is_regular_itself(path))
        return 0;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start) - 1);
    int status = size < 0 ? error_from_errno(err, "cannot read %s, so it is kept", path) : 0;
    if (fd >= 0)
        close(fd);
    if (size <= 0 || text_equal(start, EMPTY_LIST) || memmem(start, (size_t)size, signature, strlen(signature)))
        return status;
    error_set(err, "%s is not perun's file of this format, so it is kept", path);
    return error_advise(err, 0, "Move it away, or choose another output folder or name.");
}

bool perun_has_run(const struct perun_node *app, size_t count, const struct perun_node *run)
{
    const char *date = perun_metadata_text(run, "execution_dt", "");
    for (const struct perun_node *known = app->children.items; count--; known++)
        if (text_starts_with(known->id, run->id) && text_equal(perun_metadata_text(known, "execution_dt", ""), date))
            return true;
    return false;
}

bool perun_file_has_other_runs(const char *path, const struct perun_node *app)
{
    struct perun_node earlier = {0};
    bool has_others = false;
    if (file_is_regular_itself(path) &&
        perun_load(&earlier, path, (struct perun_selection){PERUN_OUTLINE}, &(struct error){0}) == 0)
        ARRAY_EACH (run, earlier.children)
            has_others |= !perun_has_run(app, app->children.count, run);
    perun_node_free(&earlier);
    return has_others;
}

char *perun_free_path(const char *path)
{
    const char *ending = strrchr(path, '.');
    char *free_path = xstrdup(path);
    for (int number = 1; file_exists(free_path); number++) {
        free(free_path);
        free_path = xformat("%.*s.%d%s", (int)(ending - path), path, number, ending);
    }
    return free_path;
}

int perun_set_file_aside(const char *path, struct error *err)
{
    char *aside = perun_free_path(path);
    int status = rename(path, aside) < 0 ? error_from_errno(err, "cannot keep %s as %s", path, aside) : 0;
    if (status == 0)
        say("the earlier %s is kept as %s", path, aside);
    free(aside);
    return status;
}
