#include "store/fallback.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

char *fallback_output_dir(void)
{
    const char *temporary = getenv("TMPDIR");
    return xformat("%s/jobmeter-results-%u", temporary && *temporary ? temporary : "/tmp", (unsigned)geteuid());
}

bool fallback_output_dir_is_ours(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

int fallback_output_dir_prepare(const char *path, struct error *err)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot create the folder %s", path);
    return fallback_output_dir_is_ours(path) ? 0 : error_set(err, "%s is not a folder of your own", path);
}
