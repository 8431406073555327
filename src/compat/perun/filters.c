#include "compat/perun/filters.h"

#include "base/memory.h"
#include "base/text.h"
#include "model/names.h"

#include <regex.h>
#include <string.h>

/* POSIX has most of Python's syntax, but not \d and (?:. */
static void append_as_posix(struct buffer *out, const char *pattern, size_t length)
{
    bool in_brackets = false;
    for (const char *c = pattern; c < pattern + length; c++) {
        if (*c == '\\' && c + 1 < pattern + length) {
            if (*++c == 'd')
                buffer_add(out, in_brackets ? "0-9" : "[0-9]");
            else if (*c == 'w' && in_brackets)
                buffer_add(out, "[:alnum:]_");
            else
                buffer_append(out, c - !in_brackets, 1 + !in_brackets);
            continue;
        }
        in_brackets = *c == '[' || (in_brackets && *c != ']');
        buffer_append(out, c, 1);
        if (!in_brackets && text_starts_with(c, "(?:"))
            c += 2;
    }
}

/* Returns whether any of the key's patterns matches, or -1 if one is faulty. A NULL `id` matches none. */
static int match(const struct perun_config *config, enum config_key key, const char *id, struct error *err)
{
    int found = 0;
    const char *pattern = perun_config_text(config, key);
    for (size_t length; !found && *(pattern += strspn(pattern, " \t\n")); pattern += length) {
        struct buffer posix = {0};
        regex_t compiled;
        regmatch_t where;
        length = strcspn(pattern, " \t\n");
        append_as_posix(&posix, pattern, length);
        int problem = regcomp(&compiled, buffer_text(&posix), REG_EXTENDED);
        buffer_free(&posix);
        if (problem) {
            char why[128];
            regerror(problem, &compiled, why, sizeof(why));
            return error_set(err, "%s: '%.*s' is no regular expression that jobmeter knows: %s",
                             perun_config_key_name(key), (int)length, pattern, why);
        }
        found = id && regexec(&compiled, id, 1, &where, 0) == 0 && where.rm_so == 0;
        regfree(&compiled);
    }
    return found;
}

int perun_filters_check(const struct perun_config *config, struct error *err)
{
    static const enum config_key keys[] = {CONFIG_INCLUDE_SENSORS, CONFIG_EXCLUDE_SENSORS, CONFIG_INCLUDE_BACKENDS,
                                           CONFIG_EXCLUDE_BACKENDS};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (match(config, keys[i], NULL, err) < 0)
            return -1;
    return 0;
}

/* Users' patterns were written for these ids too: those of older releases, and of the core that perun keeps. */
static const char *other_id(const char *id)
{
    static const char *const pairs[][2] = {{"CPU_USAGE", "CPU_USAGE_0"},
                                           {"CPU_FREQ", "CPU_FREQ_0"},
                                           {"nvml", "nvlm"},
                                           {"amdsmi", "rocm-smi"},
                                           {"powercap_rapl", "intel_rapl"}};
    return text_look_up(id, pairs, COUNT_OF(pairs), NULL);
}

static bool is_listed(const struct perun_config *config, enum config_key key, const char *id)
{
    struct error unused;
    return match(config, key, id, &unused) > 0 || (other_id(id) && match(config, key, other_id(id), &unused) > 0);
}

static bool passes(const struct perun_config *config, enum config_key include, enum config_key exclude, const char *id)
{
    return (!*perun_config_text(config, include) || is_listed(config, include, id)) && !is_listed(config, exclude, id);
}

bool perun_keeps_sensor(const char *sensor, const char *backend, void *context)
{
    return passes(context, CONFIG_INCLUDE_BACKENDS, CONFIG_EXCLUDE_BACKENDS, backend) &&
           passes(context, CONFIG_INCLUDE_SENSORS, CONFIG_EXCLUDE_SENSORS, sensor);
}

int perun_filters_translate(const struct perun_config *config, struct settings *settings, struct error *err)
{
    static const struct {
        const char *backend, *sensors;
    } drivers[] = {{"nvml", SENSOR_NAME_NVIDIA}, {"amdsmi", SENSOR_NAME_AMD_GPU}, {"powercap_rapl", "rapl*"}};
    struct buffer excluded = {0};
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (!passes(config, CONFIG_INCLUDE_BACKENDS, CONFIG_EXCLUDE_BACKENDS, drivers[i].backend))
            buffer_printf(&excluded, "%s,", drivers[i].sensors);
    const char *before = settings_text(settings, SETTING_EXCLUDE_SENSORS);
    int status = 0;
    if (excluded.size) {
        buffer_add(&excluded, before ? before : "");
        status = settings_assign(settings, SETTING_EXCLUDE_SENSORS, buffer_text(&excluded), SETTING_FROM_FLAG,
                                 "perun's choice of backends", err);
    }
    buffer_free(&excluded);
    return status;
}
