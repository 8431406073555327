#include "compat/perun/config.h"

#include "base/file.h"
#include "base/file_server.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/perun/files/perun.h"
#include "compat/perun/ini.h"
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
    const char *other_name; /* Of an older perun, or of a flag. */
} keys[] = {
    {"post-processing", "power_overhead", "0", SETTING_POWER_OVERHEAD, NUMBER},
    {"post-processing", "pue", "1.0", SETTING_PUE, NUMBER, 1},
    {"post-processing", "emissions_factor", "274.8", SETTING_EMISSIONS_FACTOR, NUMBER, 0, "emission_factor"},
    {"post-processing", "price_factor", "0.4037", SETTING_PRICE_FACTOR, NUMBER},
    {"post-processing", "price_unit", "€", SETTING_PRICE_UNIT},
    {"monitor", "sampling_period", "1", SETTING_INTERVAL, NUMBER, 0.01, "sampling_rate"},
    {"monitor", "queue_timeout", "60", NO_SETTING, WHOLE_NUMBER, 1},
    {"monitor", "include_backends", "", NO_SETTING, FILTER},
    {"monitor", "include_sensors", "", NO_SETTING, FILTER},
    {"monitor", "exclude_backends", "", NO_SETTING, FILTER},
    {"monitor", "exclude_sensors",
        "CPU_FREQ_([1-9]+) CPU_USAGE_([1-9]+) DISK_READ_BYTES_ DISK_WRITE_BYTES_ NET_READ_BYTES_ NET_WRITE_BYTES_",
        NO_SETTING, FILTER},
    {"output", "app_name", NULL, NO_SETTING, .other_name = "name"},
    {"output", "run_id", NULL, NO_SETTING},
    {"output", "format", "text", NO_SETTING, FORMAT},
    {"output", "data_out", "./perun_results", NO_SETTING},
    {"benchmarking", "rounds", "1", SETTING_ROUNDS, WHOLE_NUMBER, 1},
    {"benchmarking", "warmup_rounds", "0", SETTING_WARMUP_ROUNDS, WHOLE_NUMBER},
    {"benchmarking", "metrics", PERUN_DEFAULT_METRICS, NO_SETTING, .other_name = "bench_metrics"},
    {"benchmarking", "region_metrics", PERUN_DEFAULT_REGION_METRICS, NO_SETTING},
    {"benchmarking", "group_by", "host", NO_SETTING},
    {"benchmarking", "metric_stats", "avg,max", NO_SETTING},
    {"benchmarking.units", "joule", "k", NO_SETTING},
    {"benchmarking.units", "second", "", NO_SETTING},
    {"benchmarking.units", "percent", "", NO_SETTING},
    {"benchmarking.units", "watt", "", NO_SETTING, .other_name = "power"},
    {"benchmarking.units", "byte", "G", NO_SETTING},
    {"debug", "log_lvl", "WARNING", NO_SETTING, LEVEL},
    {"debug", "log_file", NULL, NO_SETTING},
    {NULL},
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
    json_put_text(json_child_object(config->document, key->section), key->name, written);
    json_put_text(config->origins, full_name(key).text, origin);
    if (origin == folder_file)
        return;
    json_put_text(json_child_object(config->users, key->section), key->name, written);
    json_put(config->chosen, key->name, json_boolean(origin));
}

/* perun resolves references in these too. A lone %, which it refuses, stands for itself. */
static void write_typed_value(struct perun_config *config, const struct key *key, const char *text, const char *origin)
{
    struct buffer resolved = {0};
    bool is_sound = ini_interpolate(&resolved, config->document, key->section, text, &(struct error){0}) == 0;
    char *written = is_sound ? xstrdup(text) : ini_escape(text);
    write_value(config, key, written, origin);
    free(written);
    buffer_free(&resolved);
}

void perun_config_init(struct perun_config *config)
{
    *config = (struct perun_config){json_object(), json_object(), json_object(), json_object(), json_object()};
    for (const struct key *key = keys; key->name; key++)
        write_value(config, key, key->fallback, NULL);
}

void perun_config_free(struct perun_config *config)
{
    json_decref(config->document);
    json_decref(config->users);
    json_decref(config->chosen);
    json_decref(config->values);
    json_decref(config->origins);
}

static void merge_section(struct perun_config *config, const char *name, json_t *section, const char *path)
{
    const char *typed;
    json_t *value;
    json_object_foreach (section, typed, value) {
        const struct key *key = find_key(typed);
        bool is_known = key && text_equal(key->section, name);
        if (is_known && (text_equal(typed, key->name) || !json_object_get(section, key->name)))
            write_value(config, key, json_string_value(value), path);
        else if (!is_known)
            json_object_set(json_child_object(config->document, name), typed, value);
        if (!is_known && path != folder_file)
            json_object_set(json_child_object(config->users, name), typed, value);
    }
    json_child_object(config->document, name);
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
    json_t *document = ini_read(path, err), *section;
    if (!document)
        return -1;
    const char *name;
    json_object_foreach (document, name, section)
        merge_section(config, name, section, path);
    json_decref(document);
    return 0;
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
        load_variable(config, key, "PERUN_MONITOR_", key->name); /* As perun 0.4 had them. */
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
    const char *origin = json_string_value(json_object_get(config->origins, full_name(key).text));
    return origin ? origin : "default";
}

static void check_value(struct perun_config *config, const struct key *key)
{
    const char *text = perun_config_text(config, key->name), *better = key->fallback;
    struct error why = {0};
    if (check_kind(key, text, &why) == 0 && perun_config_number(config, key->name) < key->minimum &&
        (key->kind == NUMBER || key->kind == WHOLE_NUMBER))
        error_set(&why, "it must be at least %g", key->minimum);
    if (*why.message)
        perun_log(LOG_WARNING, "%s: '%.*s' is not a valid %s: %s. It is %s instead", origin_of(config, key),
                  TEXT_AT_MOST(200, text), key->name, why.message, better);
    else if (key->kind != LEVEL || !text_equal(text, "WARN"))
        return;
    write_value(config, key, better, NULL);
    json_put_text(config->values, full_name(key).text, better);
}

static bool is_default(const struct perun_config *config, const char *key)
{
    const char *fallback = find_key(key)->fallback;
    return text_equal(perun_config_text(config, key), fallback ? fallback : "");
}

/* perun lets even its default exclusions discard what was included, so that including never works there. */
static void choose_filter(struct perun_config *config, const char *include, const char *exclude)
{
    if (!*perun_config_text(config, include) || !*perun_config_text(config, exclude))
        return;
    const struct key *loser = find_key(is_default(config, exclude) ? exclude : include);
    if (loser == find_key(include))
        perun_log(LOG_WARNING, "%s and %s are both set, so only the second counts", include, exclude);
    write_value(config, loser, "", NULL);
    json_put_text(config->values, full_name(loser).text, "");
}

static const char *written_in(const json_t *document, const struct key *key)
{
    return json_string_value(json_object_get(json_object_get(document, key->section), key->name));
}

static int resolve(struct buffer *text, const json_t *document, const struct key *key, struct error *why)
{
    const char *written = written_in(document, key);
    return ini_interpolate(text, document, key->section, written ? written : "", why);
}

/* The folder's file can also steer a value through a reference, as in the user's "log_file = %(place)s/log". */
static bool is_steered_by_folder(const struct perun_config *config, const struct key *key)
{
    struct buffer text = {0};
    bool is_same = resolve(&text, config->users, key, &(struct error){0}) == 0 &&
                   text_equal(buffer_text(&text), perun_config_text(config, key->name));
    buffer_free(&text);
    return !is_same;
}

bool perun_config_is_users_choice(const struct perun_config *config, const char *key)
{
    return json_is_true(json_object_get(config->chosen, key)) && !is_steered_by_folder(config, find_key(key));
}

/* A log is appended to whatever file has its name, so only the user may name it. */
static void open_log(struct perun_config *config)
{
    const struct key *key = find_key("log_file");
    bool is_steered = is_steered_by_folder(config, key), warns = is_steered && *perun_config_text(config, key->name);
    if (is_steered) {
        struct buffer text = {0};
        bool is_sound = resolve(&text, config->users, key, &(struct error){0}) == 0;
        json_put_text(config->values, full_name(key).text, is_sound ? buffer_text(&text) : "");
        json_put_text(json_object_get(config->document, key->section), key->name,
                      is_sound ? written_in(config->users, key) : NULL);
        buffer_free(&text);
    }
    perun_log_open(perun_config_text(config, "log_lvl"), perun_config_text(config, key->name));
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
        int status = resolve(&text, config->document, key, &why);
        json_put_text(config->values, full_name(key).text, buffer_text(&text));
        buffer_free(&text);
        if (status < 0)
            return error_set(err, "%s: %s: %s", origin_of(config, key), key->name, why.message);
    }
    open_log(config);
    for (const struct key *key = keys; key->name; key++)
        check_value(config, key);
    choose_filter(config, "include_backends", "exclude_backends");
    choose_filter(config, "include_sensors", "exclude_sensors");
    return 0;
}

const char *perun_config_text(const struct perun_config *config, const char *key)
{
    const char *text = json_string_value(json_object_get(config->values, full_name(find_key(key)).text));
    return text ? text : "";
}

double perun_config_number(const struct perun_config *config, const char *key)
{
    double number;
    return parse_number(perun_config_text(config, key), &number) ? number : NAN;
}

int perun_config_translate(const struct perun_config *config, struct settings *settings, struct error *err)
{
    for (const struct key *key = keys; key->name; key++)
        if (key->setting != NO_SETTING && settings_assign(settings, key->setting, perun_config_text(config, key->name),
                                                          SETTING_FROM_FLAG, origin_of(config, key), err) < 0)
            return -1;
    return 0;
}
