/* Settings from the INI files and the environment. */
#include "base/settings.h"

#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define VARIABLE_PREFIX "JOBMETER_"

struct settings_file {
    struct settings *settings;
    const char *path;
    struct line_reader *lines;
    const char *line; /* The whole of the line that inih is parsing. */
    struct error *err;
    bool failed;
};

/* Feeds inih. Indentation is dropped, or inih would take the line for the continuation of a value. */
static char *next_line(char *out, int size, void *context)
{
    struct settings_file *file = context;
    char *line = NULL;
    int status = file->failed ? 0 : line_reader_next(file->lines, &line, file->err);
    file->failed = file->failed || status < 0;
    if (status <= 0)
        return NULL;
    file->line = text_trim(line);
    snprintf(out, (size_t)size, "%.*s\n", size - 2, file->line);
    return out;
}

/* Taken from the whole line, because inih cuts lines at a length that is fixed when it is built. */
static char *line_value(const char *line)
{
    const char *start = line + strcspn(line, "=:");
    start += *start != '\0';
    /* Text that is pasted from a web page can have no-break spaces. */
    while (text_starts_with(start += strspn(start, " \t"), NO_BREAK_SPACE))
        start += strlen(NO_BREAK_SPACE);
    const char *closing_quote = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    if (closing_quote)
        return xformat("%.*s", (int)(closing_quote - start - 1), start + 1);

    char *value = xstrdup(start);
    for (size_t i = 0; value[i]; i++) {
        if (strchr("#;", value[i]) && strchr(" \t", start[(ptrdiff_t)i - 1])) {
            value[i] = '\0';
            break;
        }
    }
    text_trim(value);
    return value;
}

static int assign_entry(struct settings_file *file, const char *section, const char *key, const char *origin)
{
    if (*section && strcasecmp(section, "jobmeter") != 0)
        return error_set(file->err, "%s: unknown section [%s]; settings go under [jobmeter], or under no section",
                         origin, section);
    int id = setting_find(key);
    if (id < 0 && setting_suggest(key))
        return error_set(file->err, "%s: unknown setting '%s'; did you mean '%s'?", origin, key, setting_suggest(key));
    if (id < 0)
        return error_set(file->err, "%s: unknown setting '%s'; 'jobmeter config --default' lists them", origin, key);
    char *value = line_value(file->line);
    int status = settings_assign(file->settings, (enum setting_id)id, value, SETTING_FROM_FILE, origin, file->err);
    free(value);
    return status;
}

static int on_entry(void *context, const char *section, const char *key, const char *cut_value)
{
    (void)cut_value;
    struct settings_file *file = context;
    char *origin = xformat("%s, line %ld", file->path, line_reader_number(file->lines));
    file->failed = assign_entry(file, section, key, origin) < 0;
    free(origin);
    return !file->failed;
}

static int load_file(struct settings *settings, const char *path, struct error *err)
{
    /* A folder that cannot be searched, such as another user's home after sudo, shows no file. */
    if (access(path, F_OK) < 0)
        return 0;
    struct settings_file file = {settings, path, line_reader_open(path, err), .err = err};
    if (!file.lines)
        return -1;
    int bad_line = ini_parse_stream(next_line, &file, on_entry, &file);
    line_reader_close(file.lines);
    if (file.failed)
        return -1;
    return bad_line ? error_set(err, "%s, line %d: expected 'setting = value'", path, bad_line) : 0;
}

static int load_user_file(struct settings *settings, struct error *err)
{
    const char *config_home = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    char *path = NULL;
    if (config_home && *config_home == '/')
        path = xformat("%s/jobmeter.ini", config_home);
    else if (home)
        path = xformat("%s/.config/jobmeter.ini", home);
    int status = path ? load_file(settings, path, err) : 0;
    free(path);
    return status;
}

static int load_variable(struct settings *settings, const char *entry, struct error *err)
{
    const char *equals = strchr(entry, '=');
    if (!text_starts_with(entry, VARIABLE_PREFIX) || !equals || !equals[1])
        return 0;
    char *name = xformat("%.*s", (int)(equals - entry), entry);
    const char *key = name + strlen(VARIABLE_PREFIX);
    int id = setting_find(key);
    int status = 0;
    /* Only a misspelling is an error: a site's own scripts may use the prefix. */
    if (id >= 0)
        status = settings_assign(settings, (enum setting_id)id, equals + 1, SETTING_FROM_VARIABLE, name, err);
    else if (setting_suggest(key))
        status = error_set(err, "%s: unknown setting; did you mean '%s'?", name, setting_suggest(key));
    free(name);
    return status;
}

int settings_load(struct settings *settings, struct error *err)
{
    for (char **entry = environ; *entry; entry++)
        if (load_variable(settings, *entry, err) < 0)
            return -1;
    return load_user_file(settings, err) < 0 ? -1 : load_file(settings, "./.jobmeter.ini", err);
}
