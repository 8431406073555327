/* Settings from the INI files and the environment. */
#include "base/file_server.h"
#include "base/settings.h"

#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define VARIABLE_PREFIX "JOBMETER_"
#define FOLDER_FILE "./.jobmeter.ini"
/* These keep someone else's file from holding up the job or flooding its log. */
#define LARGEST_FOLDER_FILE_BYTES (4U << 20)
#define MAX_WARNINGS 20

struct settings_file {
    struct settings *settings;
    const char *path;
    const char *user_path; /* Settings that the folder's file cannot give belong here. It is NULL for other files. */
    struct line_reader *lines;
    size_t size;
    const char *line; /* inih is parsing the start of this line. */
    struct error *err;
    bool failed;
};

/* Feeds inih. Indentation is dropped, or inih would take the line for the continuation of a value. */
static char *next_line(char *out, int size, void *context)
{
    struct settings_file *file = context;
    char *line = NULL;
    int status = file->failed ? 0 : line_reader_next(file->lines, &line, file->err);
    if (status > 0 && file->user_path && (file->size += strlen(line) + 1) > LARGEST_FOLDER_FILE_BYTES)
        status = error_set(file->err, "%s is too large to be a file of settings", file->path);
    file->failed = file->failed || status < 0;
    if (status <= 0)
        return NULL;
    file->line = text_trim(line);
    snprintf(out, (size_t)size, "%.*s\n", size - 2, file->line);
    return out;
}

/* The value is taken from the whole line, because inih cuts lines at a length that is fixed when it is built. */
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

static void warn_of_line(struct settings_file *file, unsigned group, const struct error *why)
{
    if (file->settings->warnings.count < MAX_WARNINGS)
        settings_add_warning(file->settings, group, why->message);
}

static void warn_of_unknown_key(struct settings_file *file, const char *key, const char *origin)
{
    struct error why;
    if (setting_suggest(key))
        error_set(&why, "%s: unknown setting '%s'; did you mean '%s'?", origin, key, setting_suggest(key));
    else
        error_set(&why, "%s: unknown setting '%s'; 'jobmeter config --default' lists them", origin, key);
    warn_of_line(file, 0, &why);
}

static void warn_of_users_setting(struct settings_file *file, const struct setting *setting, const char *origin)
{
    char *flag = xstrdup(setting->key), *variable = xstrdup(setting->key);
    for (size_t i = 0; flag[i]; i++) {
        flag[i] = (char)(flag[i] == '_' ? '-' : flag[i]);
        variable[i] = (char)toupper((unsigned char)variable[i]);
    }
    struct error why;
    error_set(&why, "%s: %s is ignored in a folder's file; put it in %s, in " VARIABLE_PREFIX "%s or after run as --%s",
              origin, setting->key, file->user_path, variable, flag);
    warn_of_line(file, setting->group, &why);
    free(flag);
    free(variable);
}

static int assign_entry(struct settings_file *file, const char *section, const char *key, const char *origin)
{
    if (*section && strcasecmp(section, "jobmeter") != 0)
        return error_set(file->err, "%s: unknown section [%s]; settings go under [jobmeter], or under no section",
                         origin, section);
    int id = setting_find(key);
    if (id < 0) {
        warn_of_unknown_key(file, key, origin);
        return 0;
    }
    if (file->user_path && setting_table[id].is_users_only) {
        warn_of_users_setting(file, &setting_table[id], origin);
        return 0;
    }
    char *text = line_value(file->line);
    int status = settings_assign(file->settings, (enum setting_id)id, text, SETTING_FROM_FILE, origin, file->err);
    free(text);
    struct setting_value *value = &file->settings->values[id];
    if (status == 0)
        value->is_untrusted = file->user_path && value->source == SETTING_FROM_FILE;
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

static int load_file(struct settings_file *file)
{
    if (!(file->lines = line_reader_open(file->path, file->err)))
        return -1;
    int bad_line = ini_parse_stream(next_line, file, on_entry, file);
    line_reader_close(file->lines);
    if (file->failed)
        return -1;
    return bad_line ? error_set(file->err, "%s, line %d: expected 'setting = value'", file->path, bad_line) : 0;
}

/* Returns NULL for a user without a home. */
static char *user_file_path(void)
{
    const char *config_home = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (config_home && *config_home == '/')
        return xformat("%s/jobmeter.ini", config_home);
    return home ? xformat("%s/.config/jobmeter.ini", home) : NULL;
}

/* A link could show any of the user's files in an error or in showconf, and a pipe or a device could block. */
static const char *reason_to_ignore(const char *path, const struct stat *file)
{
    struct stat folder;
    if (!S_ISREG(file->st_mode))
        return S_ISLNK(file->st_mode) ? "it is a link" : "it is no plain file";
    if (access(path, R_OK) < 0)
        return "it cannot be read";
    bool is_public = stat(".", &folder) == 0 && (folder.st_mode & S_IWOTH);
    if (is_public && file->st_uid != geteuid() && file->st_uid != folder.st_uid)
        return "it is another user's, in a folder that anyone can write to";
    return NULL;
}

static bool look_up_file(const char *path, struct stat *status, struct error *warning)
{
    bool answers = file_server_look_up(path, status);
    if (!answers)
        error_set(warning, "any settings in %s are ignored, since its file server does not answer", path);
    return answers;
}

bool settings_file_answers(const char *path, struct error *warning)
{
    return look_up_file(path, &(struct stat){0}, warning);
}

bool settings_folder_has_file(const char *path, struct error *warning)
{
    struct stat file;
    *warning = (struct error){0};
    if (!look_up_file(path, &file, warning) || !file.st_mode)
        return false;
    const char *reason = reason_to_ignore(path, &file);
    if (reason)
        error_set(warning, "%s is ignored, since %s", path, reason);
    return !reason;
}

static int load_folder_file(struct settings *settings, const char *user_path, struct error *err)
{
    struct error warning;
    if (settings_folder_has_file(FOLDER_FILE, &warning))
        return load_file(&(struct settings_file){settings, FOLDER_FILE, user_path, .err = err});
    if (*warning.message)
        settings_add_warning(settings, 0, warning.message);
    return 0;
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
    /* A site's own scripts may use the prefix, so only what looks like a misspelling is worth a word. */
    if (id >= 0) {
        status = settings_assign(settings, (enum setting_id)id, equals + 1, SETTING_FROM_VARIABLE, name, err);
    } else if (setting_suggest(key)) {
        struct error why;
        error_set(&why, "%s: unknown setting; did you mean '%s'?", name, setting_suggest(key));
        settings_add_warning(settings, 0, why.message);
    }
    free(name);
    return status;
}

int settings_load(struct settings *settings, struct error *err)
{
    for (char **entry = environ; *entry; entry++)
        if (load_variable(settings, *entry, err) < 0)
            return -1;
    char *user_path = user_file_path();
    /* A folder that cannot be searched, such as another user's home after sudo, shows no file. */
    struct error warning = {0};
    struct stat file;
    bool has_user_file =
        user_path && look_up_file(user_path, &file, &warning) && file.st_mode && access(user_path, F_OK) == 0;
    if (*warning.message)
        settings_add_warning(settings, 0, warning.message);
    int status = has_user_file ? load_file(&(struct settings_file){settings, user_path, .err = err}) : 0;
    if (status == 0)
        status = load_folder_file(settings, user_path ? user_path : "~/.config/jobmeter.ini", err);
    free(user_path);
    return status;
}
