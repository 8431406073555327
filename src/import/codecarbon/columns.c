#include "import/codecarbon/columns.h"

#include "base/text.h"
#include "import/numbers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define UUID_LENGTH 36
/* The duration is followed by the emissions, their rate, three powers, three energies and their sum. */
#define FIGURES_AFTER_DURATION 9
/* A spreadsheet may have rounded the parts of a sum. */
#define TOLERATED_ROUNDING 0.01

const char *const codecarbon_column_names[COLUMN_COUNT] = {
    [COLUMN_TIMESTAMP] = "timestamp",
    [COLUMN_RUN_ID] = "run_id",
    [COLUMN_TASK] = "task_name",
    [COLUMN_DURATION] = "duration",
    [COLUMN_EMISSIONS] = "emissions",
    [COLUMN_RAM_POWER] = "ram_power",
    [COLUMN_CPU_ENERGY] = "cpu_energy",
    [COLUMN_GPU_ENERGY] = "gpu_energy",
    [COLUMN_RAM_ENERGY] = "ram_energy",
    [COLUMN_ENERGY] = "energy_consumed",
    [COLUMN_GPU_PERCENT] = "gpu_utilization_percent",
    [COLUMN_CPU_COUNT] = "cpu_count",
    [COLUMN_GPU_COUNT] = "gpu_count",
    [COLUMN_PUE] = "pue",
    [COLUMN_PROJECT] = "project_name",
    [COLUMN_VERSION] = "codecarbon_version",
    [COLUMN_EXPERIMENT] = "experiment_id",
    [COLUMN_COUNTRY] = "country_iso_code",
    [COLUMN_CPU_MODEL] = "cpu_model",
    [COLUMN_GPU_MODEL] = "gpu_model",
    [COLUMN_MODE] = "tracking_mode",
};

/* People add these units to the headings. Each list ends with NULL. */
static const char *const units[COLUMN_COUNT][8] = {
    [COLUMN_DURATION] = {"s", "sec", "secs", "seconds"},
    [COLUMN_EMISSIONS] = {"kg", "kgco2", "kgco2e", "kgco2eq", "kgco", "kgcoe", "kgcoeq"},
    [COLUMN_RAM_POWER] = {"w", "watts"},
    [COLUMN_CPU_ENERGY] = {"kwh"},
    [COLUMN_GPU_ENERGY] = {"kwh"},
    [COLUMN_RAM_ENERGY] = {"kwh"},
    [COLUMN_ENERGY] = {"kwh"},
};

/*
 * These columns of CodeCarbon's are not read. They are spelt without their underscores. Hardly any other table has the
 * first kind.
 */
static const char *const rare_headings[] = {"emissionsrate", "countryname",  "oncloud",       "cloudprovider",
                                            "cloudregion",   "ramtotalsize", "waterconsumed", NULL};
static const char *const common_headings[] = {"cpupower",  "gpupower", "region", "os", "pythonversion",
                                              "longitude", "latitude", "wue",    NULL};

/* Returns what follows `name` in a heading of letters and digits, or NULL if it does not start with it. */
static const char *after_name(const char *heading, const char *name)
{
    for (; *name; name++)
        if (*name != '_' && *name != *heading++)
            return NULL;
    return heading;
}

enum heading_kind {
    HEADING_FOREIGN,
    HEADING_KNOWN,
    HEADING_RARE,
};

static enum heading_kind read_heading(struct codecarbon_layout *layout, const char *cell, size_t place)
{
    enum heading_kind kind = HEADING_FOREIGN;
    char heading[64];
    size_t length = 0, before_bracket = 0;
    for (const char *c = cell; *c && length + 1 < sizeof(heading); c++) {
        if (isalnum((unsigned char)*c))
            heading[length++] = (char)tolower((unsigned char)*c);
        else if (!before_bracket && (*c == '(' || *c == '['))
            before_bracket = length;
    }
    heading[length] = '\0';
    for (enum codecarbon_column column = 0; column < COLUMN_COUNT; column++) {
        const char *unit = after_name(heading, codecarbon_column_names[column]);
        if (!unit || layout->places[column])
            continue;
        bool is_own_unit = !*unit || text_is_one_of(unit, units[column]);
        if (!is_own_unit && unit != heading + before_bracket)
            continue;
        layout->places[column] = place;
        if (!is_own_unit && units[column][0])
            layout->odd_heading = cell;
        kind = HEADING_KNOWN;
    }
    /* pandas gives its index an empty heading, and later calls that "Unnamed: 0". */
    if (!length || text_starts_with(heading, "unnamed") || text_is_one_of(heading, common_headings))
        return HEADING_KNOWN;
    return text_is_one_of(heading, rare_headings) ? HEADING_RARE : kind;
}

bool codecarbon_layout_of_header(struct codecarbon_layout *layout, const struct cells *cells)
{
    *layout = (struct codecarbon_layout){.width = cells->count, .filled_width = cells_filled(cells)};
    size_t kinds[HEADING_RARE + 1] = {0};
    for (size_t i = 0; i < cells->count; i++)
        kinds[read_heading(layout, cells->items[i], i + 1)]++;
    size_t *places = layout->places;
    /* Version 1 made a new experiment id for each row. Later ones have one for all, and put it after the project. */
    if (!places[COLUMN_RUN_ID] && !places[COLUMN_CPU_ENERGY] && places[COLUMN_EXPERIMENT] &&
        places[COLUMN_EXPERIMENT] < places[COLUMN_PROJECT]) {
        places[COLUMN_RUN_ID] = places[COLUMN_EXPERIMENT];
        places[COLUMN_EXPERIMENT] = 0;
    }
    bool has_parts = places[COLUMN_CPU_ENERGY] && places[COLUMN_GPU_ENERGY] && places[COLUMN_RAM_ENERGY];
    /* Many tables have an id, a duration and an energy, in units of their own. So those are no signs. */
    static const enum codecarbon_column telling[] = {COLUMN_EMISSIONS, COLUMN_PROJECT, COLUMN_VERSION, COLUMN_COUNTRY,
                                                     COLUMN_MODE};
    size_t signs = kinds[HEADING_RARE] + has_parts + (has_parts && places[COLUMN_ENERGY]);
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        signs += places[telling[i]] != 0;
    bool has_only_own_columns = !kinds[HEADING_FOREIGN] && places[COLUMN_DURATION];
    return (has_parts || places[COLUMN_ENERGY]) && signs + has_only_own_columns >= 2;
}

bool codecarbon_is_uuid(const char *cell)
{
    return strlen(cell) == UUID_LENGTH && strspn(cell, DIGITS "abcdefABCDEF-") == UUID_LENGTH && strchr(cell, '-');
}

static const char *cell_at(const struct cells *cells, size_t place)
{
    return place && place <= cells->count ? cells->items[place - 1] : "";
}

const char *codecarbon_cell(const struct codecarbon_layout *layout, const struct cells *cells,
                            enum codecarbon_column column)
{
    return cell_at(cells, layout->places[column]);
}

static double number_at(const struct cells *cells, size_t place, char separator)
{
    struct cell_number number = cell_read_number(cell_at(cells, place), separator);
    return *number.rest ? NAN : number.value;
}

static bool is_mode(const char *cell)
{
    return cell_is_one_of(cell, (const char *const[]){"machine", "process", NULL});
}

static bool is_version(const char *cell)
{
    const char *first = strchr(cell, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    return isdigit((unsigned char)*cell) && second && cell + strspn(cell, DIGITS ".") > second + 1;
}

/* Some versions leave an empty cell out of a row that they append, so only neighbours tell what a cell is. */
static void place_setup(struct codecarbon_layout *layout, const struct cells *cells, char separator)
{
    size_t *places = layout->places;
    for (size_t place = places[COLUMN_ENERGY] + 1; place <= cells->count; place++) {
        const char *cell = cell_at(cells, place);
        if (!places[COLUMN_CPU_COUNT] && strlen(cell) == 3 && strspn(cell, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 3) {
            places[COLUMN_COUNTRY] = place;
        } else if (!places[COLUMN_CPU_COUNT] && is_version(cell)) {
            /* Python's version comes first. */
            places[COLUMN_VERSION] = is_version(cell_at(cells, place + 1)) ? ++place : 0;
            places[COLUMN_CPU_COUNT] = ++place;
            places[COLUMN_CPU_MODEL] = ++place;
            double gpus = number_at(cells, place + 1, separator);
            if (gpus >= 0 && gpus == floor(gpus) && isnan(number_at(cells, place + 2, separator)) &&
                !is_mode(cell_at(cells, place + 2))) {
                places[COLUMN_GPU_COUNT] = ++place;
                places[COLUMN_GPU_MODEL] = ++place;
            }
        } else if (is_mode(cell)) {
            places[COLUMN_MODE] = place;
            places[COLUMN_GPU_PERCENT] = isnan(number_at(cells, place + 1, separator)) ? 0 : place + 2;
        } else if (places[COLUMN_MODE] && (text_equal(cell, "N") || text_equal(cell, "Y"))) {
            places[COLUMN_PUE] = place + 1;
        }
    }
}

static bool place_first_version(struct codecarbon_layout *layout, const struct cells *cells, size_t time,
                                char separator)
{
    size_t *places = layout->places;
    places[COLUMN_RUN_ID] = time + 1;
    places[COLUMN_PROJECT] = time + 2;
    places[COLUMN_DURATION] = time + 3;
    places[COLUMN_EMISSIONS] = time + 4;
    places[COLUMN_ENERGY] = time + 5;
    places[COLUMN_COUNTRY] = time + 7;
    const char *on_cloud = cell_at(cells, time + 9);
    return number_at(cells, time + 5, separator) >= 0 && (text_equal(on_cloud, "N") || text_equal(on_cloud, "Y"));
}

bool codecarbon_layout_of_row(struct codecarbon_layout *layout, const struct cells *cells, char separator)
{
    *layout = (struct codecarbon_layout){0};
    size_t *places = layout->places, id = 2;
    /* The id comes after a time and a project, and perhaps after a task's name or an index. */
    while (id <= 5 && !codecarbon_is_uuid(cell_at(cells, id)))
        id++;
    if (id > 5)
        return false;
    if (strchr(cell_at(cells, id - 1), ':') && !strchr(cell_at(cells, id - 2), ':'))
        return place_first_version(layout, cells, places[COLUMN_TIMESTAMP] = id - 1, separator);
    size_t duration = id + 1;
    if (isnan(number_at(cells, duration, separator)))
        places[COLUMN_EXPERIMENT] = duration++;
    places[COLUMN_TASK] = id > 3 && isnan(number_at(cells, id - 3, separator)) ? id - 3 : 0;
    places[COLUMN_TIMESTAMP] = id - 2;
    places[COLUMN_PROJECT] = id - 1;
    places[COLUMN_RUN_ID] = id;
    places[COLUMN_DURATION] = duration;
    places[COLUMN_EMISSIONS] = duration + 1;
    double parts = 0, all = number_at(cells, duration + FIGURES_AFTER_DURATION, separator);
    for (enum codecarbon_column column = COLUMN_RAM_POWER; column <= COLUMN_ENERGY; column++)
        places[column] = duration + FIGURES_AFTER_DURATION - (COLUMN_ENERGY - column);
    for (enum codecarbon_column column = COLUMN_CPU_ENERGY; column < COLUMN_ENERGY; column++)
        parts += number_at(cells, places[column], separator);
    place_setup(layout, cells, separator);
    return strchr(cell_at(cells, id - 2), ':') && fabs(parts - all) <= TOLERATED_ROUNDING * all;
}

bool codecarbon_layout_fits(const struct codecarbon_layout *layout, const struct cells *cells)
{
    /* A spreadsheet fills a short row up with empty cells, which leaves its own in the wrong columns. */
    return cells->count >= layout->filled_width && cells_filled(cells) <= layout->width &&
           (!layout->places[COLUMN_MODE] || is_mode(codecarbon_cell(layout, cells, COLUMN_MODE)));
}
