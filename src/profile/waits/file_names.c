#include "profile/waits/file_names.h"

#include "base/item_set.h"

#include <string.h>

#define MAX_ENTRIES_NAMED 32
#define MAX_PATHS 2048

struct file_names {
    struct item_set paths; /* These are the files that were named, and the folders above them. */
    /* Each path has the count of its named entries at its number. The root's is at 0. */
    uint8_t entry_counts[MAX_PATHS + WAIT_TARGET_SIZE];
};

void file_names_shorten(struct wait_finder *finder, char path[WAIT_TARGET_SIZE])
{
    if (!finder->file_names)
        finder->file_names = xcalloc(1, sizeof(struct file_names));
    struct file_names *names = finder->file_names;
    if (item_set_find(&names->paths, path, strlen(path)))
        return;
    if (item_set_size(&names->paths) >= MAX_PATHS) {
        item_set_free(&names->paths);
        memset(names->entry_counts, 0, sizeof(names->entry_counts));
    }
    uint32_t folder = 0;
    for (char *slash = path, *end; *slash && slash[1]; slash = end) {
        end = strchrnul(slash + 1, '/');
        size_t size = (size_t)(end - path);
        if (!item_set_find(&names->paths, path, size)) {
            if (names->entry_counts[folder] == MAX_ENTRIES_NAMED) {
                memcpy(slash, "/*", sizeof("/*"));
                return;
            }
            names->entry_counts[folder]++;
        }
        folder = item_set_add(&names->paths, path, size);
    }
}
