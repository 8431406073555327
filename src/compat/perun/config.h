/* perun's configuration: its keys, where they come from, and what they mean in jobmeter's settings. */
#pragma once

#include "base/settings.h"
#include "compat/perun/files/perun.h"
#include "compat/perun/ini.h"

enum config_key {
    CONFIG_POWER_OVERHEAD,
    CONFIG_PUE,
    CONFIG_EMISSIONS_FACTOR,
    CONFIG_PRICE_FACTOR,
    CONFIG_PRICE_UNIT,
    CONFIG_SAMPLING_PERIOD,
    CONFIG_QUEUE_TIMEOUT,
    CONFIG_INCLUDE_BACKENDS,
    CONFIG_INCLUDE_SENSORS,
    CONFIG_EXCLUDE_BACKENDS,
    CONFIG_EXCLUDE_SENSORS,
    CONFIG_APP_NAME,
    CONFIG_RUN_ID,
    CONFIG_FORMAT,
    CONFIG_DATA_OUT,
    CONFIG_ROUNDS,
    CONFIG_WARMUP_ROUNDS,
    CONFIG_METRICS,
    CONFIG_REGION_METRICS,
    CONFIG_GROUP_BY,
    CONFIG_METRIC_STATS,
    CONFIG_JOULE_PREFIX,
    CONFIG_SECOND_PREFIX,
    CONFIG_PERCENT_PREFIX,
    CONFIG_WATT_PREFIX,
    CONFIG_BYTE_PREFIX,
    CONFIG_LOG_LVL,
    CONFIG_LOG_FILE,
    CONFIG_KEY_COUNT,
};

struct config_value {
    char *text;     /* It is set once the configuration is settled, and is then checked and has no references. */
    char *origin;   /* It names the file, variable or flag that set the value, and is NULL for a default. */
    bool is_chosen; /* `users` has more than the default. */
};

struct perun_config {
    struct ini_document document;
    struct ini_document users; /* It is the same without the working folder's file, which may be someone else's. */
    struct config_value values[CONFIG_KEY_COUNT];
    struct error folder_warning; /* It says why the folder's file is not read, and waits for the log to be opened. */
};

void perun_config_init(struct perun_config *config);
void perun_config_free(struct perun_config *config);
/* Reads the user's file, the folder's file, `path` unless it is NULL, and the PERUN_ variables. */
int perun_config_load(struct perun_config *config, const char *path, struct error *err);
/* Takes a flag or a keyword, in any spelling. Refuses an unknown key, and a value of the wrong kind. */
int perun_config_assign(struct perun_config *config, const char *key, const char *text, const char *origin,
                        struct error *err);
bool perun_config_has_key(const char *key);
/* Resolves and checks each value. As in perun, a value that is out of range gives a warning and the default. */
int perun_config_settle(struct perun_config *config, struct error *err);

/* Adds the settled values under "section.key". */
void perun_config_list(const struct perun_config *config, struct tags *values);
/* Replaces the settled values by those of such a list. */
void perun_config_adopt(struct perun_config *config, const struct tags *values);

const char *perun_config_key_name(enum config_key key);
/* Gives "" for a key without a value. */
const char *perun_config_text(const struct perun_config *config, enum config_key key);
double perun_config_number(const struct perun_config *config, enum config_key key);
/* Says whether the user chose this value, so that it is neither a default nor owes anything to the folder's file. */
bool perun_config_is_users_choice(const struct perun_config *config, enum config_key key);

/* Sets the factors, the interval and the rounds. */
int perun_config_translate(const struct perun_config *config, struct settings *settings, struct error *err);
