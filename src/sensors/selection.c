#include "sensors/selection.h"
#include "base/buffer.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t"

struct pattern {
    char text[128];
};

static bool next_pattern(const char **cursor, struct pattern *pattern)
{
    *cursor += strspn(*cursor, SEPARATORS);
    size_t length = strcspn(*cursor, SEPARATORS);
    snprintf(pattern->text, sizeof(pattern->text), "%.*s", (int)length, *cursor);
    *cursor += length;
    return length > 0;
}

static bool any_matches(const char *patterns, const struct sensor *sensor)
{
    for (struct pattern pattern; next_pattern(&patterns, &pattern);)
        if (fnmatch(pattern.text, sensor->name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static int check_pattern(const char *pattern, const char *origin, struct error *err)
{
    for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
        if (any_matches(pattern, *sensor))
            return 0;
    struct buffer names = {0};
    for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*sensor)->name);
    error_set(err, "%s: '%s' matches no sensor; the sensors are %s", origin, pattern, buffer_text(&names));
    buffer_free(&names);
    return -1;
}

static int check_list(const struct setting_value *list, struct error *err)
{
    const char *cursor = list->text;
    if (!cursor)
        return 0;
    if (!cursor[strspn(cursor, SEPARATORS)])
        return check_pattern(cursor, list->origin, err);
    for (struct pattern pattern; next_pattern(&cursor, &pattern);)
        if (check_pattern(pattern.text, list->origin, err) < 0)
            return -1;
    return 0;
}

int selection_check(const struct settings *settings, struct error *err)
{
    if (check_list(&settings->values[SETTING_INCLUDE_SENSORS], err) < 0)
        return -1;
    return check_list(&settings->values[SETTING_EXCLUDE_SENSORS], err);
}

bool selection_has(const struct settings *settings, const struct sensor *sensor, struct error *why)
{
    const char *include = settings ? settings_text(settings, SETTING_INCLUDE_SENSORS) : NULL;
    const char *exclude = settings ? settings_text(settings, SETTING_EXCLUDE_SENSORS) : NULL;
    bool is_excluded = exclude && any_matches(exclude, sensor);
    if (!is_excluded && (!include || any_matches(include, sensor)))
        return true;
    error_set(why, "the sensor %s is excluded by %s", sensor->name,
              settings->values[is_excluded ? SETTING_EXCLUDE_SENSORS : SETTING_INCLUDE_SENSORS].origin);
    error_advise(why, ECANCELED, NULL);
    return false;
}
