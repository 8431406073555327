#include "import/zones.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <string.h>

/* Names such as CST, IST and PST stand for several zones, so they are not here. */
static const struct {
    const char *name;
    double hours;
} named_offsets[] = {
    {"Z", 0},     {"UTC", 0},   {"GMT", 0},   {"BST", 1},  {"WET", 0},    {"WEST", 1},    {"CET", 1},    {"CEST", 2},
    {"MET", 1},   {"MEST", 2},  {"MEZ", 1},   {"MESZ", 2}, {"EET", 2},    {"EEST", 3},    {"MSK", 3},    {"IDT", 3},
    {"WAT", 1},   {"CAT", 2},   {"SAST", 2},  {"EAT", 3},  {"PKT", 5},    {"WIB", 7},     {"WITA", 8},   {"WIT", 9},
    {"HKT", 8},   {"JST", 9},   {"KST", 9},   {"AWST", 8}, {"ACST", 9.5}, {"ACDT", 10.5}, {"AEST", 10},  {"AEDT", 11},
    {"NZST", 12}, {"NZDT", 13}, {"HST", -10}, {"HDT", -9}, {"AKST", -9},  {"AKDT", -8},   {"PDT", -7},   {"MST", -7},
    {"MDT", -6},  {"EST", -5},  {"EDT", -4},  {"AST", -4}, {"ADT", -3},   {"NST", -3.5},  {"NDT", -2.5},
};

/* Each pair is a winter and a summer name, of which one stands for several zones. */
static const char *const summer_names[][2] = {{"CST", "CDT"}, {"PST", "PDT"}, {"GMT", "IST"}, {"IST", "IDT"}};

static const char *read_name(struct time_zone *zone, const char *text)
{
    const char *name = text + strspn(text, " ");
    size_t length = 0;
    while (isalpha((unsigned char)name[length]))
        length++;
    if (!length || length >= sizeof(zone->name))
        return text;
    text_copy(zone->name, length + 1, name);
    bool ends = strchr(" \t]):,;|", name[length]), is_universal = !strcasecmp(zone->name, "UTC") || length == 1;
    for (size_t i = 0; i < COUNT_OF(named_offsets); i++) {
        if (is_universal ? !strcasecmp(zone->name, named_offsets[i].name)
                         : text_equal(zone->name, named_offsets[i].name) && (ends || strchr("+-", name[length]))) {
            zone->offset = zone->has_offset ? zone->offset : named_offsets[i].hours * HOUR_SECONDS;
            zone->has_offset = true;
            return name + length;
        }
    }
    if (ends && length >= 3 && length <= 5 && name[length - 1] == 'T' &&
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length)
        return name + length;
    *zone->name = '\0';
    return text;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

static const char *read_offset(struct time_zone *zone, const char *text)
{
    const char *sign = text + (*text == ' ');
    size_t digits = *sign == '+' || *sign == '-' ? strspn(sign + 1, DIGITS) : 0;
    if (digits != strlen("01") && digits != strlen("0100"))
        return text;
    const char *minutes = sign + strlen("+01");
    minutes += *minutes == ':' && strspn(minutes + 1, DIGITS) == 2;
    bool has_minutes = isdigit((unsigned char)*minutes);
    zone->has_offset = true;
    zone->offset =
        (*sign == '+' ? 1 : -1) * (two_digits(sign + 1) * HOUR_SECONDS + (has_minutes ? two_digits(minutes) * 60 : 0));
    return minutes + (has_minutes ? 2 : 0);
}

const char *time_zone_read(struct time_zone *zone, const char *text)
{
    *zone = (struct time_zone){0};
    /* French dates end in "(UTC+0100)", and Italian ones in ", CET". */
    bool is_bracketed = text_starts_with(text, " (UTC");
    bool follows_comma = text_starts_with(text, ", ") && isupper((unsigned char)text[2]);
    const char *start = text + (is_bracketed || follows_comma ? 2 : 0);
    const char *rest = read_offset(zone, read_name(zone, start));
    rest = *zone->name ? rest : read_name(zone, rest);
    if (rest > start && (zone->has_offset || !follows_comma))
        return rest + (is_bracketed && *rest == ')');
    *zone = (struct time_zone){0};
    return text;
}

static bool is_summer_of(const char *winter, const char *summer)
{
    const char *name = text_look_up(winter, summer_names, COUNT_OF(summer_names), NULL);
    return name && text_equal(name, summer);
}

bool time_zone_relate(struct time_zone *zone, const struct time_zone *first)
{
    if (zone->has_offset && first->has_offset)
        return true;
    int hours = is_summer_of(first->name, zone->name) - is_summer_of(zone->name, first->name);
    if (hours) {
        zone->has_offset = first->has_offset;
        zone->offset = first->offset + hours * HOUR_SECONDS;
    }
    bool both_have_one = (*zone->name || zone->has_offset) && (*first->name || first->has_offset);
    return hours || !both_have_one || text_equal(zone->name, first->name);
}
