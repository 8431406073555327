#include "libexec/top/terminfo.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/memory.h"

#define LARGEST_DESCRIPTION 32768

bool terminfo_export(void)
{
    const char *name = environment_text("TERM"), *home = environment_text("HOME");
    char *own = xformat("%s/.terminfo", home ? home : "");
    const char *const folders[] = {environment_text("TERMINFO"), own, "/etc/terminfo", "/lib/terminfo",
                                   "/usr/share/terminfo"};
    struct buffer description = {0}, value = {0};
    bool is_found = false;
    for (size_t i = 0; name && !is_found && i < COUNT_OF(folders); i++) {
        if (!folders[i])
            continue;
        char *path = xformat("%s/%c/%s", folders[i], *name, name);
        buffer_truncate(&description, 0);
        is_found = file_read_all(path, LARGEST_DESCRIPTION, &description);
        free(path);
    }
    buffer_add(&value, "hex:");
    for (size_t i = 0; i < description.size; i++)
        buffer_printf(&value, "%02X", (unsigned char)description.data[i]);
    is_found = is_found && setenv("TERMINFO", value.data, 1) == 0;
    buffer_free(&value);
    buffer_free(&description);
    free(own);
    return is_found;
}
