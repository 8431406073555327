#include "base/settings.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/tags.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define LONGEST_FILE_NAME 128
#define YEAR_SECONDS (365 * 86400.0)

// clang-format off
const struct setting setting_table[SETTING_COUNT] = {
    [SETTING_OUTPUT_DIR] = {"output_dir", "DIR", "jobmeter-results", "folder that holds the runs, as DIR/NAME/RUN_ID",
        .type = SETTING_IS_PATH, .group = SETTINGS_FOLDER},
    [SETTING_NAME] = {"name", "NAME", NULL, "name of the job; by default its program or script",
        .type = SETTING_IS_FILE_NAME, .group = SETTINGS_RUN, .letter = 'n'},
    [SETTING_RUN_ID] = {"run_id", "ID", NULL, "id of this run; by default the date and time, or the launcher's",
        .type = SETTING_IS_FILE_NAME, .group = SETTINGS_RUN},
    [SETTING_NODES] = {"nodes", "N", NULL, "join this many nodes that have the same name and run id into one run",
        1, 1000000, SETTING_IS_WHOLE_NUMBER, SETTINGS_RUN, .is_users_only = true},
    [SETTING_LAUNCHER] = {"launcher", "auto|none", "auto", "none: do not join the other ranks of mpirun, srun or the like",
        .type = SETTING_IS_CHOICE, .group = SETTINGS_LAUNCH},
    [SETTING_TAG] = {"tag", "KEY=VALUE", NULL, "a label by which reports group and choose runs; may be repeated",
        .type = SETTING_IS_TAGS, .group = SETTINGS_RUN},
    [SETTING_INTERVAL] = {"interval", "SECONDS", NULL, "time between samples; by default 0.1 for 10 s, then 1",
        0.01, 86400, SETTING_IS_DURATION, SETTINGS_RUN, 'i'},
    [SETTING_PROFILE] = {"profile", "full|waits|off", "full", "how much to record of what each thread does; waits: no stacks",
        .type = SETTING_IS_CHOICE, .group = SETTINGS_RUN},
    [SETTING_GIT] = {"git", "full|commit|off", "full", "how much to record of the git checkout; commit: not whether it is dirty",
        .type = SETTING_IS_CHOICE, .group = SETTINGS_RUN},
    [SETTING_TIMEOUT] = {"timeout", "SECONDS", "0", "end the job with status 124 after this time (90, 30m, 2h); 0 is never",
        0, 10 * YEAR_SECONDS, SETTING_IS_DURATION, SETTINGS_LAUNCH, 't', .is_users_only = true},
    [SETTING_KILL_AFTER] = {"kill_after", "SECONDS", "5", "time between a timeout's SIGTERM and SIGKILL",
        0, 86400, SETTING_IS_DURATION, SETTINGS_LAUNCH, .is_users_only = true},
    [SETTING_HANG_AFTER] = {"hang_after", "TIME", "10m", "say who waits for whom after this long without progress; 0 is never",
        0, 10 * YEAR_SECONDS, SETTING_IS_DURATION, SETTINGS_RUN, .is_users_only = true},
    [SETTING_ON_HANG] = {"on_hang", "report|stop", "report", "let a job that hangs run on, or end it as --timeout does",
        .type = SETTING_IS_CHOICE, .group = SETTINGS_LAUNCH, .is_users_only = true},
    [SETTING_ROUNDS] = {"rounds", "N", "1", "run the command this many times, as one run with statistics",
        1, 10000, SETTING_IS_WHOLE_NUMBER, SETTINGS_LAUNCH, .is_users_only = true},
    [SETTING_WARMUP_ROUNDS] = {"warmup_rounds", "N", "0", "rounds to run first, which the figures leave out",
        0, 10000, SETTING_IS_WHOLE_NUMBER, SETTINGS_LAUNCH, .is_users_only = true},
    [SETTING_SUMMARY] = {"summary", "text|json|none", "text", "form of the summary on stderr; json is one line",
        .type = SETTING_IS_CHOICE, .group = SETTINGS_RUN},
    [SETTING_QUIET] = {"quiet", NULL, "false", "print no text summary, only warnings",
        .type = SETTING_IS_SWITCH, .group = SETTINGS_RUN, .letter = 'q'},
    [SETTING_PUE] = {"pue", "RATIO", "1", "power usage effectiveness of the facility",
        1, 100, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_POWER_OVERHEAD] = {"power_overhead", "WATTS", "0", "power a node draws that no meter shows",
        0, 1e6, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_EMISSIONS_FACTOR] = {"emissions_factor", "G_PER_KWH", "475", "CO2 of your electricity; by default the world average",
        0, 1e4, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_PRICE_FACTOR] = {"price_factor", "PRICE", NULL, "price of a kWh",
        0, 1e9, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_PRICE_UNIT] = {"price_unit", "CURRENCY", NULL, "currency of the prices, such as EUR",
        .type = SETTING_IS_TEXT, .group = SETTINGS_FACTORS},
    [SETTING_GPU_HOUR_PRICE] = {"gpu_hour_price", "PRICE", NULL, "price of one GPU for an hour",
        0, 1e9, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_CORE_WATTS] = {"core_watts", "WATTS", "3.5", "power of one busy CPU, assumed where there is no meter",
        0, 1000, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_MEMORY_WATTS] = {"memory_watts", "WATTS", "0.392", "power of a GB of memory, assumed where there is no meter",
        0, 100, SETTING_IS_NUMBER, SETTINGS_FACTORS},
    [SETTING_INCLUDE_SENSORS] = {"include_sensors", "PATTERNS", NULL, "read only these sensors, as in job,cpu*,rapl",
        .type = SETTING_IS_TEXT, .group = SETTINGS_ROOTS},
    [SETTING_EXCLUDE_SENSORS] = {"exclude_sensors", "PATTERNS", NULL, "do not read these; 'jobmeter sensors' lists the names",
        .type = SETTING_IS_TEXT, .group = SETTINGS_ROOTS},
    [SETTING_SYSFS] = {"sysfs", "DIR", "/sys", "where the machine's /sys is",
        .type = SETTING_IS_FOLDER, .group = SETTINGS_ROOTS, .is_users_only = true},
    [SETTING_PROCFS] = {"procfs", "DIR", "/proc", "where the machine's /proc is",
        .type = SETTING_IS_FOLDER, .group = SETTINGS_ROOTS, .is_users_only = true},
};
// clang-format on

static bool parse_switch(const char *text, double *number)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *number = (double)(i % 2);
            return true;
        }
    }
    return false;
}

static bool is_choice(const char *choices, const char *text)
{
    for (const char *choice = choices; *choice; choice += *choice == '|') {
        size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0)
            return true;
        choice += length;
    }
    return false;
}

static bool is_file_name(const char *text)
{
    for (const char *c = text; *c; c++)
        if (*c == '/' || iscntrl((unsigned char)*c))
            return false;
    return !text_equal(text, ".") && !text_equal(text, "..") && strlen(text) <= LONGEST_FILE_NAME;
}

static int check_range(const struct setting *setting, double number, struct error *why)
{
    const char *unit = setting->type == SETTING_IS_DURATION ? " s" : "";
    if (number < setting->minimum)
        return error_set(why, "it must be at least %g%s", setting->minimum, unit);
    if (number > setting->maximum)
        return error_set(why, "it must be at most %.0f%s", setting->maximum, unit);
    return 0;
}

static int parse_value(const struct setting *setting, const char *text, double *number, struct error *why)
{
    const char *comma_hint = strchr(text, ',') ? " (write decimals with a point)" : "";
    switch (setting->type) {
    case SETTING_IS_NUMBER:
        if (!parse_number(text, number))
            return error_set(why, "it must be a number%s", comma_hint);
        return check_range(setting, *number, why);
    case SETTING_IS_WHOLE_NUMBER:
        if (!parse_number(text, number) || *number != floor(*number))
            return error_set(why, "it must be a whole number");
        return check_range(setting, *number, why);
    case SETTING_IS_DURATION:
        if (!parse_duration(text, number))
            return error_set(why, "it must be seconds, or a time such as 500ms, 30m or 2h%s", comma_hint);
        return check_range(setting, *number, why);
    case SETTING_IS_SWITCH:
        return parse_switch(text, number) ? 0 : error_set(why, "it must be true or false");
    case SETTING_IS_CHOICE:
        return is_choice(setting->placeholder, text) ? 0 : error_set(why, "it must be one of %s", setting->placeholder);
    case SETTING_IS_FILE_NAME:
        if (!is_file_name(text))
            return error_set(why, "it names a folder, so it must be at most %d bytes, without '/', and not . or ..",
                             LONGEST_FILE_NAME);
        return 0;
    case SETTING_IS_FOLDER:
        return folder_exists(text) ? 0 : error_set(why, "there is no such folder");
    case SETTING_IS_TAGS:
        if (!tags_are_valid(text) || strlen(text) > LONGEST_TAGS_BYTES)
            return error_set(why, "it must be KEY=VALUE in at most %d bytes, with a key of letters, digits, _, - and .",
                             LONGEST_TAGS_BYTES);
        return 0;
    case SETTING_IS_PATH:
    case SETTING_IS_TEXT:
        break;
    }
    return 0;
}

/* No shell has expanded a "~/" that comes from a file or follows "=". */
static char *stored_text(const struct setting *setting, const char *text)
{
    const char *home = getenv("HOME");
    if (setting->type == SETTING_IS_PATH && home && (text_starts_with(text, "~/") || text_equal(text, "~")))
        return xformat("%s%s", home, text + 1);
    return xstrdup(text);
}

static void store(struct setting_value *value, struct setting_value replacement)
{
    free(value->text);
    free(value->origin);
    *value = replacement;
}

/* A later tag wins, so the text keeps the order files, variable, flags, although they are read in reverse. */
static void add_tags(struct setting_value *value, const char *text, enum setting_source source, const char *origin)
{
    size_t at = source == SETTING_FROM_FLAG ? strlen(value->text) : value->from_files;
    bool is_strongest = source >= value->source;
    char *joined =
        at ? xformat("%.*s,%s%s", (int)at, value->text, text, value->text + at) : xformat("%s,%s", text, value->text);
    store(value, (struct setting_value){
                     joined, NAN, xstrdup(is_strongest ? origin : value->origin), is_strongest ? source : value->source,
                     source == SETTING_FROM_FILE ? at + (at > 0) + strlen(text) : value->from_files});
}

static struct setting_value default_value(const struct setting *setting)
{
    struct setting_value value = {.number = NAN, .origin = xstrdup("default")};
    struct error unused;
    if (setting->fallback) {
        value.text = xstrdup(setting->fallback);
        if (setting->type != SETTING_IS_FOLDER)
            parse_value(setting, setting->fallback, &value.number, &unused);
    }
    return value;
}

void settings_init(struct settings *settings)
{
    *settings = (struct settings){0};
    for (int id = 0; id < SETTING_COUNT; id++)
        settings->values[id] = default_value(&setting_table[id]);
}

void settings_free(struct settings *settings)
{
    for (int id = 0; id < SETTING_COUNT; id++)
        store(&settings->values[id], (struct setting_value){0});
    ARRAY_EACH (warning, settings->warnings)
        free(warning->text);
    free(settings->warnings.items);
    *settings = (struct settings){0};
}

void settings_add_warning(struct settings *settings, unsigned group, const char *text)
{
    *ARRAY_PUSH(settings->warnings) = (struct setting_warning){xstrdup(text), group};
}

void settings_print_warnings(const struct settings *settings, unsigned groups)
{
    ARRAY_EACH (warning, settings->warnings)
        if (!warning->group || (warning->group & groups))
            say("warning: %s", warning->text);
}

int settings_assign(struct settings *settings, enum setting_id id, const char *text, enum setting_source source,
                    const char *origin, struct error *err)
{
    const struct setting *setting = &setting_table[id];
    struct setting_value *value = &settings->values[id];
    bool adds_tags = setting->type == SETTING_IS_TAGS && value->text && *text;
    if (source < value->source && !adds_tags)
        return 0;
    if (!*text) {
        store(value, default_value(setting));
        return 0;
    }
    double number = NAN;
    struct error why;
    if (parse_value(setting, text, &number, &why) < 0)
        return error_set(err, "%s: '%.*s' is not a valid %s: %s", origin, TEXT_AT_MOST(200, text), setting->key,
                         why.message);
    if (adds_tags)
        add_tags(value, text, source, origin);
    else
        store(value, (struct setting_value){stored_text(setting, text), number, xstrdup(origin), source,
                                            source == SETTING_FROM_FILE ? strlen(text) : 0});
    return 0;
}

int setting_find(const char *key)
{
    char plain[64];
    text_copy(plain, sizeof(plain), key);
    for (char *c = plain; *c; c++)
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    for (int id = 0; id < SETTING_COUNT; id++)
        if (text_equal(plain, setting_table[id].key))
            return id;
    return -1;
}

const char *setting_suggest(const char *typed)
{
    for (int id = 0; id < SETTING_COUNT; id++)
        if (text_resembles(typed, setting_table[id].key))
            return setting_table[id].key;
    return NULL;
}

const char *settings_text(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].text;
}

double settings_number(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].number;
}

bool settings_switch(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].number == 1;
}

bool settings_is_default(const struct settings *settings, enum setting_id id)
{
    return settings->values[id].source == SETTING_FROM_DEFAULT;
}

bool settings_is_users_choice(const struct settings *settings, enum setting_id id)
{
    return !settings_is_default(settings, id) && !settings->values[id].is_untrusted;
}
