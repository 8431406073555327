#include "base/environment.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_ENVIRONMENT (8U << 20)

const char *environment_text(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

int environment_count(const char *name, int fallback)
{
    return scan_whole_count(getenv(name), fallback);
}

char *environment_state_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return xformat("%s/jobmeter", state);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : "";
    }
    return xformat("%s/.local/state/jobmeter", home);
}

bool environment_read(pid_t pid, struct buffer *variables)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/environ", (int)pid);
    return file_read_all(path, LARGEST_ENVIRONMENT, variables) && variables->size > 0;
}

const char *environment_find(const struct buffer *variables, const char *name)
{
    size_t length = strlen(name);
    for (size_t at = 0; at < variables->size; at += strlen(variables->data + at) + 1)
        if (text_starts_with(variables->data + at, name) && variables->data[at + length] == '=')
            return variables->data + at + length + 1;
    return NULL;
}

void environment_adopt(const struct buffer *variables, const char *const *names)
{
    for (; *names; names++) {
        const char *value = environment_find(variables, *names);
        if (value)
            setenv(*names, value, 1);
        else
            unsetenv(*names);
    }
}
