#include "compat/perun/config.h"

#include "base/file.h"
#include "base/file_server.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/perun/files/perun.h"
#include "compat/perun/log.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define NO_SETTING SETTING_COUNT

/* It is known by its address, since the same text after -c is the user's choice. */
static const char folder_file[] = "./.perun.ini";

enum kind {
    TEXT,
    FILTER,
    NUMBER,
    WHOLE_NUMBER,
    FORMAT,
    LEVEL,
};

// clang-format off
static const struct key {
    const char *section, *name, *fallback;
    enum setting_id setting;
    enum kind kind;
    double minimum;
    const char *other_name; /* An older perun or a flag has this name for it. */
} keys[CONFIG_KEY_COUNT + 1] = {
    [CONFIG_POWER_OVERHEAD] = {"post-processing", "power_overhead", "0", SETTING_POWER_OVERHEAD, NUMBER},
    [CONFIG_PUE] = {"post-processing", "pue", "1.0", SETTING_PUE, NUMBER, 1},
    [CONFIG_EMISSIONS_FACTOR] = {"post-processing", "emissions_factor", "274.8",
        SETTING_EMISSIONS_FACTOR, NUMBER, 0, "emission_factor"},
    [CONFIG_PRICE_FACTOR] = {"post-processing", "price_factor", "0.4037", SETTING_PRICE_FACTOR, NUMBER},
    [CONFIG_PRICE_UNIT] = {"post-processing", "price_unit", "€", SETTING_PRICE_UNIT},
    [CONFIG_SAMPLING_PERIOD] = {"monitor", "sampling_period", "1",
        SETTING_INTERVAL, NUMBER, 0.01, "sampling_rate"},
    [CONFIG_QUEUE_TIMEOUT] = {"monitor", "queue_timeout", "60", NO_SETTING, WHOLE_NUMBER, 1},
    [CONFIG_INCLUDE_BACKENDS] = {"monitor", "include_backends", "", NO_SETTING, FILTER},
    [CONFIG_INCLUDE_SENSORS] = {"monitor", "include_sensors", "", NO_SETTING, FILTER},
    [CONFIG_EXCLUDE_BACKENDS] = {"monitor", "exclude_backends", "", NO_SETTING, FILTER},
    [CONFIG_EXCLUDE_SENSORS] = {"monitor", "exclude_sensors",
        "CPU_FREQ_([1-9]+) CPU_USAGE_([1-9]+) DISK_READ_BYTES_ DISK_WRITE_BYTES_ NET_READ_BYTES_ NET_WRITE_BYTES_",
        NO_SETTING, FILTER},
    [CONFIG_APP_NAME] = {"output", "app_name", NULL, NO_SETTING, .other_name = "name"},
    [CONFIG_RUN_ID] = {"output", "run_id", NULL, NO_SETTING},
    [CONFIG_FORMAT] = {"output", "format", "text", NO_SETTING, FORMAT},
    [CONFIG_DATA_OUT] = {"output", "data_out", "./perun_results", NO_SETTING},
    [CONFIG_ROUNDS] = {"benchmarking", "rounds", "1", SETTING_ROUNDS, WHOLE_NUMBER, 1},
    [CONFIG_WARMUP_ROUNDS] = {"benchmarking", "warmup_rounds", "0", SETTING_WARMUP_ROUNDS, WHOLE_NUMBER},
    [CONFIG_METRICS] = {"benchmarking", "metrics", PERUN_DEFAULT_METRICS,
        NO_SETTING, .other_name = "bench_metrics"},
    [CONFIG_REGION_METRICS] = {"benchmarking", "region_metrics", PERUN_DEFAULT_REGION_METRICS, NO_SETTING},
    [CONFIG_GROUP_BY] = {"benchmarking", "group_by", "host", NO_SETTING},
    [CONFIG_METRIC_STATS] = {"benchmarking", "metric_stats", "avg,max", NO_SETTING},
    [CONFIG_JOULE_PREFIX] = {"benchmarking.units", "joule", "k", NO_SETTING},
    [CONFIG_SECOND_PREFIX] = {"benchmarking.units", "second", "", NO_SETTING},
    [CONFIG_PERCENT_PREFIX] = {"benchmarking.units", "percent", "", NO_SETTING},
    [CONFIG_WATT_PREFIX] = {"benchmarking.units", "watt", "", NO_SETTING, .other_name = "power"},
    [CONFIG_BYTE_PREFIX] = {"benchmarking.units", "byte", "G", NO_SETTING},
    [CONFIG_LOG_LVL] = {"debug", "log_lvl", "WARNING", NO_SETTING, LEVEL},
    [CONFIG_LOG_FILE] = {"debug", "log_file", NULL, NO_SETTING},
};
// clang-format on

struct full_name {
    char text[64];
};

static struct full_name full_name(const struct key *key)
{
    struct full_name name;
    snprintf(name.text, sizeof(name.text), "%s.%s", key->section, key->name);
    return name;
}

static enum config_key id_of(const struct key *key)
{
    return (enum config_key)(key - keys);
}

const char *perun_config_key_name(enum config_key key)
{
    return keys[key].name;
}

static const struct key *find_key(const char *typed)
{
    char name[64];
    text_copy(name, sizeof(name), typed);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    for (const struct key *key = keys; key->name; key++)
        if (text_equal(name, key->name) || text_equal(name, key->other_name))
            return key;
    return NULL;
}

bool perun_config_has_key(const char *key)
{
    return find_key(key) != NULL;
}

static void write_value(struct perun_config *config, const struct key *key, const char *written, const char *origin)
{
    struct config_value *value = &config->values[id_of(key)];
    ini_set(ini_edit_section(&config->document, key->section), key->name, written);
    text_set(&value->origin, origin);
    if (origin == folder_file)
        return;
    ini_set(ini_edit_section(&config->users, key->section), key->name, written);
    value->is_chosen = origin != NULL;
}

/* perun resolves references in these too. A lone %, which it refuses, stands for itself. */
static void write_typed_value(struct perun_config *config, const struct key *key, const char *typed, const char *origin)
{
    struct buffer resolved = {0};
    char *text = text_as_utf8(typed);
    bool is_sound = ini_interpolate(&resolved, &config->document, key->section, text, &(struct error){0}) == 0;
    char *written = is_sound ? xstrdup(text) : ini_escape(text);
    write_value(config, key, written, origin);
    free(written);
    free(text);
    buffer_free(&resolved);
}

void perun_config_init(struct perun_config *config)
{
    *config = (struct perun_config){0};
    for (const struct key *key = keys; key->name; key++)
        write_value(config, key, key->fallback, NULL);
}

void perun_config_free(struct perun_config *config)
{
    ini_free(&config->document);
    ini_free(&config->users);
    for (size_t id = 0; id < CONFIG_KEY_COUNT; id++) {
        free(config->values[id].text);
        free(config->values[id].origin);
    }
}

/* Keys that perun does not know are kept, since a reference may name them. */
static void merge_section(struct perun_config *config, const struct ini_section *section, const char *path)
{
    ini_edit_section(&config->document, section->name);
    ARRAY_EACH (entry, section->entries) {
        const struct key *key = find_key(entry->key);
        if (!key || !text_equal(key->section, section->name)) {
            ini_set(ini_edit_section(&config->document, section->name), entry->key, entry->value);
            if (path != folder_file)
                ini_set(ini_edit_section(&config->users, section->name), entry->key, entry->value);
        } else if (text_equal(entry->key, key->name) || !ini_find_entry(section, key->name)) {
            write_value(config, key, entry->value, path);
        }
    }
}

static int load_file(struct perun_config *config, const char *path, struct error *err)
{
    struct error silence;
    if (!settings_file_answers(path, &silence)) {
        say("warning: %s.", silence.message);
        return 0;
    }
    if (!file_exists(path) || folder_exists(path))
        return 0;
    struct ini_document document = {0};
    int status = ini_read(&document, path, err);
    for (size_t i = 0; status == 0 && i < document.sections.count; i++)
        merge_section(config, &document.sections.items[i], path);
    ini_free(&document);
    return status;
}

static int load_folder_file(struct perun_config *config, const char *typed, struct error *err)
{
    bool is_typed = text_equal(typed, folder_file) || text_equal(typed, text_basename(folder_file));
    if (is_typed || !settings_folder_has_file(folder_file, &config->folder_warning))
        return 0;
    return load_file(config, folder_file, err);
}

static void load_variable(struct perun_config *config, const struct key *key, const char *prefix, const char *suffix)
{
    char *name = xformat("%s%s", prefix, suffix);
    for (char *c = name; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    const char *text = getenv(name);
    if (text)
        write_typed_value(config, key, text, name);
    free(name);
}

int perun_config_load(struct perun_config *config, const char *path, struct error *err)
{
    const char *home = getenv("HOME");
    char *users = xformat("%s/.config/perun.ini", home ? home : "");
    int status = home ? load_file(config, users, err) : 0;
    free(users);
    if (status < 0 || load_folder_file(config, path, err) < 0 || (path && load_file(config, path, err) < 0))
        return -1;
    if (path && !text_equal(text_basename(path), ".perun.ini") && !file_server_is_silent() && !file_exists(path))
        perun_log(LOG_WARNING, "there is no configuration file %s", path);
    for (const struct key *key = keys; key->name; key++) {
        load_variable(config, key, "PERUN_MONITOR_", key->name); /* perun 0.4 had these names. */
        if (key->other_name && key->kind == NUMBER)
            load_variable(config, key, "PERUN_", key->other_name);
        load_variable(config, key, "PERUN_", key->name);
    }
    return 0;
}

static int check_kind(const struct key *key, const char *text, struct error *why)
{
    double number;
    if (key->kind == NUMBER && !parse_number(text, &number))
        return error_set(why, "it must be a number");
    if (key->kind == WHOLE_NUMBER && (!parse_number(text, &number) || number != floor(number)))
        return error_set(why, "it must be a whole number");
    if (key->kind == FORMAT && !perun_is_format(text))
        return error_set(why, "it must be one of " PERUN_FORMAT_NAMES);
    if (key->kind == LEVEL && perun_log_level(text) < 0)
        return error_set(why, "it must be one of DEBUG, INFO, WARNING, ERROR, CRITICAL");
    return 0;
}

int perun_config_assign(struct perun_config *config, const char *name, const char *text, const char *origin,
                        struct error *err)
{
    const struct key *key = find_key(name);
    struct error why;
    if (!key)
        return error_set(err, "%s: perun has no such setting", origin);
    if (key->kind != FILTER && key->kind != TEXT && check_kind(key, text, &why) < 0)
        return error_set(err, "%s: '%.*s' is not a valid %s: %s", origin, TEXT_AT_MOST(200, text), key->name,
                         why.message);
    if (key->kind == FILTER || *text || text_equal(key->section, "benchmarking.units"))
        write_typed_value(config, key, key->kind == FILTER && strcasecmp(text, "none") == 0 ? "" : text, origin);
    return 0;
}

static const char *origin_of(const struct perun_config *config, const struct key *key)
{
    return text_or(config->values[id_of(key)].origin, "default");
}

static void check_value(struct perun_config *config, const struct key *key)
{
    const char *text = perun_config_text(config, id_of(key)), *better = key->fallback;
    struct error why = {0};
    if (check_kind(key, text, &why) == 0 && perun_config_number(config, id_of(key)) < key->minimum &&
        (key->kind == NUMBER || key->kind == WHOLE_NUMBER))
        error_set(&why, "it must be at least %g", key->minimum);
    if (*why.message)
        perun_log(LOG_WARNING, "%s: '%.*s' is not a valid %s: %s. It is %s instead", origin_of(config, key),
                  TEXT_AT_MOST(200, text), key->name, why.message, better);
    else if (key->kind != LEVEL || !text_equal(text, "WARN"))
        return;
    write_value(config, key, better, NULL);
    text_set(&config->values[id_of(key)].text, better);
}

/* perun lets even its default exclusions discard what was included, so that including never works there. */
static void choose_filter(struct perun_config *config, enum config_key include, enum config_key exclude)
{
    if (!*perun_config_text(config, include) || !*perun_config_text(config, exclude))
        return;
    enum config_key cleared =
        text_equal(perun_config_text(config, exclude), keys[exclude].fallback) ? exclude : include;
    if (cleared == include)
        perun_log(LOG_WARNING, "%s and %s are both set, so only the second counts", keys[include].name,
                  keys[exclude].name);
    write_value(config, &keys[cleared], "", NULL);
    text_set(&config->values[cleared].text, "");
}

/* Both of the configuration's documents have every key. */
static const char *written_in(const struct ini_document *document, const struct key *key)
{
    return ini_find_entry(ini_find_section(document, key->section), key->name)->value;
}

static int resolve(struct buffer *text, const struct ini_document *document, const struct key *key, struct error *why)
{
    return ini_interpolate(text, document, key->section, text_or(written_in(document, key), ""), why);
}

/* The folder's file can also steer a value through a reference, as in the user's "log_file = %(place)s/log". */
static bool is_steered_by_folder(const struct perun_config *config, const struct key *key)
{
    struct buffer text = {0};
    bool is_same = resolve(&text, &config->users, key, &(struct error){0}) == 0 &&
                   text_equal(buffer_text(&text), perun_config_text(config, id_of(key)));
    buffer_free(&text);
    return !is_same;
}

bool perun_config_is_users_choice(const struct perun_config *config, enum config_key key)
{
    return config->values[key].is_chosen && !is_steered_by_folder(config, &keys[key]);
}

/* A log is appended to whatever file has its name, so only the user may name it. */
static void open_log(struct perun_config *config)
{
    const struct key *key = &keys[CONFIG_LOG_FILE];
    bool is_steered = is_steered_by_folder(config, key), warns = is_steered && *perun_config_text(config, id_of(key));
    if (is_steered) {
        struct buffer text = {0};
        bool is_sound = resolve(&text, &config->users, key, &(struct error){0}) == 0;
        text_set(&config->values[id_of(key)].text, is_sound ? buffer_text(&text) : "");
        ini_set(ini_edit_section(&config->document, key->section), key->name,
                is_sound ? written_in(&config->users, key) : NULL);
        buffer_free(&text);
    }
    perun_log_open(perun_config_text(config, CONFIG_LOG_LVL), perun_config_text(config, id_of(key)));
    /* These two do not go by the log's level, which the same file can set. */
    if (warns)
        say("warning: %s: log_file is ignored in a folder's file; put it in ~/.config/perun.ini, in PERUN_LOG_FILE or "
            "after --log-file",
            folder_file);
    if (*config->folder_warning.message)
        say("warning: %s; -c %s reads it", config->folder_warning.message, folder_file);
}

int perun_config_settle(struct perun_config *config, struct error *err)
{
    for (const struct key *key = keys; key->name; key++) {
        struct buffer text = {0};
        struct error why;
        int status = resolve(&text, &config->document, key, &why);
        text_set(&config->values[id_of(key)].text, buffer_text(&text));
        buffer_free(&text);
        if (status < 0)
            return error_set(err, "%s: %s: %s", origin_of(config, key), key->name, why.message);
    }
    open_log(config);
    for (const struct key *key = keys; key->name; key++)
        check_value(config, key);
    choose_filter(config, CONFIG_INCLUDE_BACKENDS, CONFIG_EXCLUDE_BACKENDS);
    choose_filter(config, CONFIG_INCLUDE_SENSORS, CONFIG_EXCLUDE_SENSORS);
    return 0;
}

void perun_config_list(const struct perun_config *config, struct tags *values)
{
    for (const struct key *key = keys; key->name; key++)
        tags_set(values, full_name(key).text, perun_config_text(config, id_of(key)));
}

void perun_config_adopt(struct perun_config *config, const struct tags *values)
{
    for (const struct key *key = keys; key->name; key++) {
        const char *text = tags_get(values, full_name(key).text);
        if (text)
            text_set(&config->values[id_of(key)].text, text);
    }
}

const char *perun_config_text(const struct perun_config *config, enum config_key key)
{
    return text_or(config->values[key].text, "");
}

double perun_config_number(const struct perun_config *config, enum config_key key)
{
    double number;
    return parse_number(perun_config_text(config, key), &number) ? number : NAN;
}

int perun_config_translate(const struct perun_config *config, struct settings *settings, struct error *err)
{
    for (const struct key *key = keys; key->name; key++)
        if (key->setting != NO_SETTING && settings_assign(settings, key->setting, perun_config_text(config, id_of(key)),
                                                          SETTING_FROM_FLAG, origin_of(config, key), err) < 0)
            return -1;
    return 0;
}
