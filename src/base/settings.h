/* The settings: one table declares them, for files, variables, flags, help and docs alike. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdbool.h>

enum setting_id {
    SETTING_OUTPUT_DIR,
    SETTING_NAME,
    SETTING_RUN_ID,
    SETTING_NODES,
    SETTING_LAUNCHER,
    SETTING_TAG,
    SETTING_INTERVAL,
    SETTING_PROFILE,
    SETTING_GIT,
    SETTING_TIMEOUT,
    SETTING_KILL_AFTER,
    SETTING_HANG_AFTER,
    SETTING_ON_HANG,
    SETTING_ROUNDS,
    SETTING_WARMUP_ROUNDS,
    SETTING_SUMMARY,
    SETTING_QUIET,
    SETTING_PUE,
    SETTING_POWER_OVERHEAD,
    SETTING_EMISSIONS_FACTOR,
    SETTING_PRICE_FACTOR,
    SETTING_PRICE_UNIT,
    SETTING_GPU_HOUR_PRICE,
    SETTING_CORE_WATTS,
    SETTING_MEMORY_WATTS,
    SETTING_INCLUDE_SENSORS,
    SETTING_EXCLUDE_SENSORS,
    SETTING_SYSFS,
    SETTING_PROCFS,
    SETTING_COUNT,
};

enum setting_type {
    SETTING_IS_TEXT,
    SETTING_IS_PATH,
    SETTING_IS_FOLDER, /* The path must exist. */
    SETTING_IS_FILE_NAME,
    SETTING_IS_NUMBER,
    SETTING_IS_WHOLE_NUMBER,
    SETTING_IS_DURATION,
    SETTING_IS_SWITCH,
    SETTING_IS_CHOICE, /* The value is one of the words in the placeholder. */
    SETTING_IS_TAGS,   /* Each value adds to the others, wherever it comes from. */
};

/* A command takes the flags of the groups that it names. */
enum setting_group {
    SETTINGS_FOLDER = 1 << 0,
    SETTINGS_RUN = 1 << 1,
    SETTINGS_FACTORS = 1 << 2,
    SETTINGS_ROOTS = 1 << 3,
    SETTINGS_LAUNCH = 1 << 4, /* These apply only to a job that jobmeter starts. */
    SETTINGS_ALL = (1 << 5) - 1,
};

/* A later source overrides an earlier one. */
enum setting_source {
    SETTING_FROM_DEFAULT,
    SETTING_FROM_FILE,
    SETTING_FROM_VARIABLE,
    SETTING_FROM_FLAG,
};

struct setting {
    const char *key;
    const char *placeholder;
    const char *fallback; /* With NULL, the setting is unset by default. */
    const char *help;
    double minimum, maximum;
    enum setting_type type;
    enum setting_group group;
    char letter;
    /* The working folder's file cannot set it, since it could repeat, end or hold up the job, or forge readings. */
    bool is_users_only;
};

extern const struct setting setting_table[SETTING_COUNT];

struct setting_value {
    char *text;    /* It is NULL if the setting is unset. */
    double number; /* It is NAN if the setting is unset, and 1 or 0 for a switch. */
    char *origin;  /* It names the source as the user would: "./.jobmeter.ini, line 3". */
    enum setting_source source;
    size_t from_files; /* The files gave this many bytes at the start of the tags' text. */
    bool is_untrusted; /* The user did not choose it: it is from the working folder's file, or a front end's default. */
};

struct setting_warning {
    char *text;
    unsigned group; /* It concerns only the commands that take this group of settings. 0 is all commands. */
};

struct settings {
    struct setting_value values[SETTING_COUNT];
    ARRAY(struct setting_warning) warnings;
};

void settings_init(struct settings *settings);
void settings_free(struct settings *settings);

/* Checks `text` and keeps it, unless a stronger source has spoken. An empty text means the default. */
int settings_assign(struct settings *settings, enum setting_id id, const char *text, enum setting_source source,
                    const char *origin, struct error *err);
/* Ignores case, and takes '-' for '_'. Returns -1 if there is no such setting. */
int setting_find(const char *key);
/* Returns the key that `typed` may have meant, or NULL. */
const char *setting_suggest(const char *typed);
/* Reads the user's file, the folder's file and the JOBMETER_ variables. A bad value is an error. An unknown name, or a
 * setting that the folder's file cannot give, is a warning. */
int settings_load(struct settings *settings, struct error *err);
/* Returns false, and sets the warning, where a job would have to wait for the file's silent server. */
bool settings_file_answers(const char *path, struct error *warning);
void settings_add_warning(struct settings *settings, unsigned group, const char *text);
/* Prints the warnings that concern a command with these groups of settings. */
void settings_print_warnings(const struct settings *settings, unsigned groups);
/* Returns whether the working folder has a file of settings at `path` that may be read. If one is passed over,
 * `warning` says why. */
bool settings_folder_has_file(const char *path, struct error *warning);

const char *settings_text(const struct settings *settings, enum setting_id id);
double settings_number(const struct settings *settings, enum setting_id id);
bool settings_switch(const struct settings *settings, enum setting_id id);
bool settings_is_default(const struct settings *settings, enum setting_id id);
/* Returns whether a flag, a variable or the user's own file gave the value. Only such a path may lead through a link.
 */
bool settings_is_users_choice(const struct settings *settings, enum setting_id id);
