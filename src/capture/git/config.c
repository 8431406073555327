#include "capture/git/config.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

#define LARGEST_FILE (1U << 20)

static const struct {
    const char *section, *name;
} keys[GIT_KEY_COUNT] = {
    [GIT_FILE_MODE] = {"core", "fileMode"},
    [GIT_SYMLINKS] = {"core", "symlinks"},
    [GIT_ATTRIBUTES_FILE] = {"core", "attributesFile"},
    [GIT_BARE] = {"core", "bare"},
    [GIT_WORKTREE] = {"core", "worktree"},
    [GIT_OBJECT_FORMAT] = {"extensions", "objectFormat"},
    [GIT_REF_STORAGE] = {"extensions", "refStorage"},
};

/* Ends the line at its comment, and takes its quotes out. */
static char *without_notation(char *line)
{
    char *to = line;
    bool is_quoted = false;
    for (const char *from = line; *from && (is_quoted || !strchr("#;", *from)); from++) {
        if (*from == '"')
            is_quoted = !is_quoted;
        else
            *to++ = *from;
    }
    *to = '\0';
    return text_trim(line);
}

static void read_file(struct git_config *config, const char *folder, const char *name)
{
    struct buffer text = {0};
    char *path = xformat("%s/%s", folder, name);
    const char *section = "";
    for (char *rest = file_read_all(path, LARGEST_FILE, &text) ? text.data : NULL; rest;) {
        char *value = without_notation(strsep(&rest, "\n"));
        if (*value == '[')
            section = strsep(&value, "]") + 1;
        const char *key = value ? text_trim(strsep(&value, "=")) : "";
        for (size_t i = 0; i < GIT_KEY_COUNT; i++)
            if (strcasecmp(section, keys[i].section) == 0 && strcasecmp(key, keys[i].name) == 0)
                text_set(&config->of[i], value ? text_trim(value) : "true");
    }
    free(path);
    buffer_free(&text);
}

struct git_config git_config_read(const struct git_checkout *checkout)
{
    const char *home = text_or(environment_text("HOME"), ""), *xdg = environment_text("XDG_CONFIG_HOME");
    char *users = xdg ? xformat("%s/git", xdg) : xformat("%s/.config/git", home);
    struct git_config config = {.of[GIT_ATTRIBUTES_FILE] = xformat("%s/attributes", users)};
    read_file(&config, "/etc", "gitconfig");
    read_file(&config, users, "config");
    read_file(&config, home, ".gitconfig");
    read_file(&config, checkout->common, "config");
    /* These two describe only the first worktree. */
    if (!text_equal(checkout->own, checkout->common)) {
        text_set(&config.of[GIT_BARE], NULL);
        text_set(&config.of[GIT_WORKTREE], NULL);
    }
    read_file(&config, checkout->own, "config.worktree");
    char *attributes = config.of[GIT_ATTRIBUTES_FILE];
    if (text_starts_with(attributes, "~/")) {
        config.of[GIT_ATTRIBUTES_FILE] = xformat("%s%s", home, attributes + 1);
        free(attributes);
    }
    free(users);
    return config;
}

bool git_config_switch(const struct git_config *config, enum git_key key, bool fallback)
{
    static const char *const noes[] = {"false", "no", "off", "0", ""};
    for (size_t i = 0; config->of[key] && i < COUNT_OF(noes); i++)
        if (strcasecmp(config->of[key], noes[i]) == 0)
            return false;
    return config->of[key] || fallback;
}

void git_config_free(struct git_config *config)
{
    for (size_t i = 0; i < GIT_KEY_COUNT; i++)
        free(config->of[i]);
}
