#include "import/gpu_log/fields.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* The first of each dimension is nvidia-smi's. What dmon calls MB are MiB, and people's headers follow it. */
static const struct log_unit units[] = {
    {"%", DIMENSION_PERCENT, 1},
    {"percent", DIMENSION_PERCENT, 1},
    {"percentage", DIMENSION_PERCENT, 1},
    {"perc", DIMENSION_PERCENT, 1},
    {"pct", DIMENSION_PERCENT, 1},
    {"fraction", DIMENSION_PERCENT, 100},
    {"mib", DIMENSION_BYTES, MIB},
    {"mb", DIMENSION_BYTES, MIB},
    {"gib", DIMENSION_BYTES, GIB},
    {"gb", DIMENSION_BYTES, GIB},
    {"kib", DIMENSION_BYTES, KIB},
    {"kb", DIMENSION_BYTES, KIB},
    {"bytes", DIMENSION_BYTES, 1},
    {"b", DIMENSION_BYTES, 1},
    {"w", DIMENSION_POWER, 1},
    {"watt", DIMENSION_POWER, 1},
    {"watts", DIMENSION_POWER, 1},
    {"mw", DIMENSION_POWER, 1e-3},
    {"kw", DIMENSION_POWER, 1e3},
    {"c", DIMENSION_TEMPERATURE, 1},
    {"degc", DIMENSION_TEMPERATURE, 1},
    {"celsius", DIMENSION_TEMPERATURE, 1},
    {"f", DIMENSION_TEMPERATURE, 5.0 / 9, -160.0 / 9},
    {"mhz", DIMENSION_FREQUENCY, 1e6},
    {"ghz", DIMENSION_FREQUENCY, 1e9},
    {"hz", DIMENSION_FREQUENCY, 1},
    {"s", DIMENSION_TIME, 1},
    {"sec", DIMENSION_TIME, 1},
    {"secs", DIMENSION_TIME, 1},
    {"seconds", DIMENSION_TIME, 1},
    {"ms", DIMENSION_TIME, 1e-3},
    {"us", DIMENSION_TIME, 1e-6},
    {"ns", DIMENSION_TIME, 1e-9},
    {"min", DIMENSION_TIME, 60},
    {"minutes", DIMENSION_TIME, 60},
};

/* Names are keys as key_of() makes them, between spaces. Earlier rows are preferred. */
static const struct {
    enum log_field field;
    enum dimension dimension;
    const char *names;
    const char *names_with_unit; /* Only the unit tells what these hold. Two spaces are the empty key. */
} meanings[] = {
    {LOG_TIME, DIMENSION_TIME, " timestamp datetime ts epoch epochtime unix unixtime timeunix timestampunix unixts "},
    {LOG_TIME, DIMENSION_TIME, " time walltime "},
    {LOG_TIME, DIMENSION_TIME, " t elapsed elapsedtime timeelapsed ", "  "},
    {LOG_DATE, DIMENSION_TEXT, " date "},
    {LOG_INDEX, DIMENSION_TEXT, " index idx deviceindex "},
    {LOG_INDEX, DIMENSION_TEXT, "  id device deviceid "},
    {LOG_UUID, DIMENSION_TEXT, " uuid "},
    {LOG_BUS_ID, DIMENSION_TEXT, " pcibusid busid "},
    {LOG_NAME, DIMENSION_TEXT, " name devicename productname "},
    {LOG_HOST, DIMENSION_TEXT, " host hostname node "},
    {LOG_UTILIZATION, DIMENSION_PERCENT, " util sm smutil utilsm usage use load busy ", "  "},
    {LOG_MEMORY_ACTIVITY, DIMENSION_PERCENT, " utilmem memutil memactivity "},
    {LOG_ENCODER, DIMENSION_PERCENT, " utilencoder utilenc enc encutil "},
    {LOG_DECODER, DIMENSION_PERCENT, " utildecoder utildec dec decutil "},
    {LOG_MEMORY_USED, DIMENSION_BYTES, " memused usedmem fb fbused memuseddedicated ", " mem memusage used "},
    {LOG_MEMORY_FREE, DIMENSION_BYTES, " memfree freemem fbfree ", " free "},
    {LOG_MEMORY_TOTAL, DIMENSION_BYTES, " memtotal totalmem fbtotal ", " total "},
    {LOG_POWER, DIMENSION_POWER, " powerdraw power powerusage powerconsumption ", "  "},
    {LOG_POWER, DIMENSION_POWER, " powerdrawaverage powerdrawavg poweraverage poweravg "},
    {LOG_POWER, DIMENSION_POWER, " powerdrawinstant powerinstant "},
    {LOG_POWER_LIMIT, DIMENSION_POWER, " enforcedpowerlimit "},
    {LOG_POWER_LIMIT, DIMENSION_POWER, " powerlimit powercap "},
    {LOG_DEFAULT_POWER_LIMIT, DIMENSION_POWER, " powerdefaultlimit defaultpowerlimit "},
    {LOG_TEMPERATURE, DIMENSION_TEMPERATURE, " temp gtemp coretemp "},
    /* "clock_sm" loses its s to "clocks". */
    {LOG_CLOCK, DIMENSION_FREQUENCY, " clocksm clockm smclock pclock ", " sm "},
    {LOG_CLOCK, DIMENSION_FREQUENCY, " clockgraphics clockgr graphicsclock grclock coreclock clock "},
    {LOG_MEMORY_CLOCK, DIMENSION_FREQUENCY, " clockmem memclock mclock ", " mem "},
    {LOG_TOP_CLOCK, DIMENSION_FREQUENCY, " clockmaxsm "},
    {LOG_TOP_CLOCK, DIMENSION_FREQUENCY, " clockmaxgraphics clockmaxgr "},
    {LOG_POWER_THROTTLED, DIMENSION_SWITCH, " reasonsswpowercap swpowercap "},
    {LOG_POWER_THROTTLED, DIMENSION_PERCENT, " pviol "},
    {LOG_THERMAL_THROTTLED, DIMENSION_SWITCH, " reasonsswthermalslowdown reasonshwthermalslowdown tviol "},
    {LOG_THERMAL_THROTTLED, DIMENSION_SWITCH, " swthermalslowdown hwthermalslowdown "},
    {LOG_HARDWARE_THROTTLED, DIMENSION_SWITCH, " reasonshwslowdown reasonshwpowerbrakeslowdown hwslowdown "},
    {LOG_THROTTLE_MASK, DIMENSION_MASK, " reasonsactive reasons "},
};

/* The keys of nvidia-smi's and dmon's other fields start with these. */
static const char *const unused_keys[] = {
    "accounting",      "addressing", "bar1",        "c2c",          "ccpm",    "clock",   "compute",
    "count",           "dbecc",      "dec",         "display",      "driver",  "ecc",     "enc",
    "fabric",          "fan",        "gom",         "gsp",          "inforom", "jpg",     "memreserved",
    "memtemp",         "mig",        "modulepower", "mtemp",        "ofa",     "pci",     "persistence",
    "powermanagement", "powermax",   "powermin",    "protectedmem", "pstate",  "reasons", "remapped",
    "reset",           "retired",    "rxpci",       "sbecc",        "serial",  "tempmem", "temptlimit",
    "txpci",           "utiljpeg",   "utilofa",     "vbios",
};

struct key {
    char text[96];
};

static struct key letters_of(const char *name)
{
    struct key key = {0};
    for (size_t length = 0; *name && length + 1 < sizeof(key.text); name++)
        if (isalnum((unsigned char)*name) || *name == '%')
            key.text[length++] = (char)tolower((unsigned char)*name);
    return key;
}

/* "GPU Memory-Used" and "memory.used" both give "memused". */
static struct key key_of(const char *name)
{
    static const char *const spellings[][2] = {
        {"gpu", ""},
        {"cuda", ""},
        {"current", ""},
        {"utilization", "util"},
        {"utilisation", "util"},
        {"memory", "mem"},
        {"vram", "mem"},
        {"temperature", "temp"},
        {"pwr", "power"},
        {"clocksevent", ""},
        {"clocksthrottle", ""},
        {"throttle", ""},
        {"clocks", "clock"},
        {"clk", "clock"},
        {"utc", ""},
        {"iso", ""},
    };
    struct key letters = letters_of(name), key = {0};
    size_t length = 0;
    for (const char *rest = letters.text; *rest && length + 16 < sizeof(key.text);) {
        size_t i = 0;
        while (i < COUNT_OF(spellings) && !text_starts_with(rest, spellings[i][0]))
            i++;
        if (i == COUNT_OF(spellings)) {
            key.text[length++] = *rest++;
            continue;
        }
        text_copy(key.text + length, sizeof(key.text) - length, spellings[i][1]);
        length += strlen(spellings[i][1]);
        rest += strlen(spellings[i][0]);
    }
    return key;
}

static bool is_listed(const char *names, const char *key, size_t length)
{
    for (const char *name = names; name && name[1]; name = strchr(name + 1, ' '))
        if (strncmp(name + 1, key, length) == 0 && name[1 + length] == ' ')
            return true;
    return false;
}

static bool find_meaning(struct log_column *column, const char *key, const struct log_unit *unit)
{
    size_t length = strlen(key) - (unit ? strlen(unit->name) : 0);
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (unit && unit->dimension != meanings[i].dimension)
            continue;
        if (is_listed(meanings[i].names, key, length) ||
            (unit && is_listed(meanings[i].names_with_unit, key, length))) {
            column->field = meanings[i].field;
            column->dimension = meanings[i].dimension;
            column->unit = unit;
            column->rank = (int)i;
            return true;
        }
    }
    return false;
}

static struct log_column find_column(const char *name, bool is_dmon)
{
    struct log_column column = {.field = LOG_UNKNOWN, .gpu = -1};
    struct key key = key_of(is_dmon && strcasecmp(name, "mem") == 0 ? "utilization.memory" : name);
    /* "GPU" and "GPU %" name a column, but a symbol alone belongs to a row of units. */
    bool is_symbol = strlen(key.text) <= strlen("MiB") && log_unit_named(key.text);
    if ((!*key.text || is_symbol) && !strcasestr(name, "gpu"))
        return column;
    if (find_meaning(&column, key.text, NULL))
        return column;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_ends_with(key.text, units[i].name) && find_meaning(&column, key.text, &units[i]))
            return column;
    for (size_t i = 0; i < COUNT_OF(unused_keys); i++)
        if (text_starts_with(key.text, unused_keys[i]))
            column.field = LOG_UNUSED;
    return column;
}

/* In "GPU 1 Power" and "util_1", the one number is the GPU's. */
static struct log_column find_numbered_column(const char *name)
{
    char plain[sizeof(((struct log_column *)0)->name)];
    size_t start = strcspn(name, DIGITS), digits = strspn(name + start, DIGITS);
    if (!digits || digits > 2)
        return (struct log_column){.field = LOG_UNKNOWN, .gpu = -1};
    snprintf(plain, sizeof(plain), "%.*s%s", (int)start, name, name + start + digits);
    struct log_column column = find_column(plain, false);
    if (!log_is_reading(column.field) && column.field != LOG_NAME && column.field != LOG_UUID)
        return (struct log_column){.field = column.field == LOG_UNUSED ? LOG_UNUSED : LOG_UNKNOWN, .gpu = -1};
    column.gpu = (int)strtol(name + start, NULL, 10);
    return column;
}

static bool names_gpus(const char *name, enum log_field field)
{
    static const char *const words[] = {"gpu",          "vram",        "cuda",        "nvidia",
                                        "utilization.", "memory.used", "memory.free", "memory.total",
                                        "power.draw",   "clocks.",     "reasons."};
    for (size_t i = 0; i < COUNT_OF(words) && field != LOG_UNKNOWN; i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

struct log_column log_column_named(const char *name, bool is_dmon)
{
    char own[sizeof(((struct log_column *)0)->name)];
    text_copy(own, sizeof(own), name);
    text_make_printable(own);
    /* pandas tells columns of one name apart with .1, .2 and so on. */
    char *suffix = strrchr(own, '.');
    if (suffix && suffix[1] && !suffix[1 + strspn(suffix + 1, DIGITS)])
        *suffix = '\0';
    if (!*own)
        return (struct log_column){.field = LOG_UNKNOWN, .gpu = -1};
    struct log_column column = find_column(own, is_dmon);
    if (column.field == LOG_UNKNOWN)
        column = find_numbered_column(own);
    column.names_gpus = names_gpus(own, column.field);
    text_copy(column.name, sizeof(column.name), own);
    return column;
}

bool log_name_suggests_a_reading(const char *name)
{
    static const char *const words[] = {"util", "mem", "power", "watt", "temp", "usage", "%"};
    struct key key = key_of(name);
    if (text_starts_with(key.text, "cpu") || text_starts_with(key.text, "ram") || text_starts_with(key.text, "sys"))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(key.text, words[i]))
            return true;
    return false;
}

const struct log_unit *log_unit_named(const char *name)
{
    name += text_starts_with(name, "°") ? strlen("°") : 0;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(name, units[i].name) == 0)
            return &units[i];
    return NULL;
}

const struct log_unit *log_usual_unit(enum dimension dimension)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].dimension == dimension)
            return &units[i];
    return NULL;
}
