#include "capture/git/stash.h"

#include "base/memory.h"
#include "capture/git/checkout.h"

#include <sys/stat.h>
#include <unistd.h>

bool git_stash_is_newer_than(double unix_time)
{
    struct git_checkout checkout;
    char *folder = getcwd(NULL, 0);
    bool has_checkout = folder && git_checkout_around(&checkout, folder);
    free(folder);
    if (!has_checkout)
        return false;
    char *log = xformat("%s/logs/refs/stash", checkout.common);
    struct stat status;
    /* A file's time may be cut to whole seconds. */
    bool is_newer = stat(log, &status) == 0 && (double)status.st_mtime + 1 > unix_time;
    free(log);
    git_checkout_free(&checkout);
    return is_newer;
}
