/* perun's configuration: its keys, where they come from, and what they mean in jobmeter's settings. */
#pragma once

#include "base/settings.h"
#include "compat/perun/files/perun.h"

struct perun_config {
    json_t *document;            /* As ini.h describes it. */
    json_t *users;               /* The same without the working folder's file, which may be someone else's. */
    json_t *chosen;              /* By key: whether `users` has more than its default. */
    json_t *values;              /* Once settled: by "section.key", texts that are checked and have no references. */
    json_t *origins;             /* By "section.key": the file, variable or flag that set it. */
    struct error folder_warning; /* Why the folder's file is not read. It waits for the log to be opened. */
};

void perun_config_init(struct perun_config *config);
void perun_config_free(struct perun_config *config);
/* Reads the user's file, the folder's file, `path` unless it is NULL, and the PERUN_ variables. */
int perun_config_load(struct perun_config *config, const char *path, struct error *err);
/* For a flag or a keyword, in any spelling. Refuses an unknown key, and a value of the wrong kind. */
int perun_config_assign(struct perun_config *config, const char *key, const char *text, const char *origin,
                        struct error *err);
bool perun_config_has_key(const char *key);
/* Makes `values`. As in perun, a value that is out of range gives a warning and the default. */
int perun_config_settle(struct perun_config *config, struct error *err);

/* These take a key without its section. One without a value gives "". */
const char *perun_config_text(const struct perun_config *config, const char *key);
double perun_config_number(const struct perun_config *config, const char *key);
/* Whether the user chose this value, so that it is neither a default nor owes anything to the folder's file. */
bool perun_config_is_users_choice(const struct perun_config *config, const char *key);

/* Sets the factors, the interval and the rounds. */
int perun_config_translate(const struct perun_config *config, struct settings *settings, struct error *err);
