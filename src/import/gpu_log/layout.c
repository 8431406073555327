#include "import/gpu_log/layout.h"

#include "base/text.h"
#include "import/gpu_log/groups.h"
#include "import/times.h"

#include <ctype.h>
#include <string.h>

#define MOST_COLUMNS 512

static bool are_dmon_names(const struct cells *names)
{
    static const char *const own_names[] = {"pwr", "gtemp", "sm", "pclk", "fb", "pviol", NULL};
    ARRAY_EACH (name, *names)
        if (cell_is_one_of(*name, own_names))
            return true;
    return false;
}

static void name_columns(struct log_layout *layout, const struct cells *names, size_t count)
{
    layout->is_dmon = are_dmon_names(names);
    for (size_t i = 0; i < count && i < MOST_COLUMNS; i++)
        *ARRAY_PUSH(layout->columns) = log_column_named(names->items[i], layout->is_dmon);
}

size_t layout_count(const struct log_layout *layout, enum log_field field)
{
    size_t count = 0;
    ARRAY_EACH (column, layout->columns)
        count += column->field == field;
    return count;
}

/* Whether a word in any column's name starts with one of `words`. */
static bool mentions(const struct log_layout *layout, const char *const *words)
{
    ARRAY_EACH (column, layout->columns)
        for (const char *const *word = words; *word; word++)
            for (const char *at = column->name; (at = strcasestr(at, *word)); at++)
                if (at == column->name || !isalpha((unsigned char)at[-1]))
                    return true;
    return false;
}

static bool has_other_rows_than_samples(const struct log_layout *layout)
{
    /* A row is then a process, or a whole run. */
    return mentions(layout, (const char *const[]){"pid", "duration", "emissions", NULL}) &&
           (2 * layout_count(layout, LOG_UNKNOWN) > layout->columns.count || !layout_count(layout, LOG_UTILIZATION) ||
            layout->is_dmon);
}

static bool mentions_the_cpu(const struct log_layout *layout)
{
    return mentions(layout, (const char *const[]){"cpu", NULL});
}

static bool mentions_the_machines_memory(const struct log_layout *layout)
{
    return mentions(layout, (const char *const[]){"ram", "sys", "rss", "cpu_mem", "cpu mem", "host_mem", NULL});
}

/* Names such as "power" could be of anything, so they count only where nothing else stands beside them. */
static bool shows_a_gpu(const struct log_layout *layout)
{
    size_t readings = 0, unrelated = 0;
    bool names_gpus = layout->is_dmon;
    ARRAY_EACH (column, layout->columns) {
        readings += log_is_reading(column->field) && !log_is_rating(column->field);
        unrelated += column->field == LOG_UNKNOWN && *column->name && !log_name_suggests_a_reading(column->name);
        names_gpus = names_gpus || column->names_gpus;
    }
    if (!readings || has_other_rows_than_samples(layout))
        return false;
    if (names_gpus)
        return true;
    if (mentions_the_cpu(layout) || mentions_the_machines_memory(layout) ||
        readings == layout_count(layout, LOG_TEMPERATURE))
        return false;
    return !unrelated || (readings > 1 && 2 * unrelated < layout->columns.count);
}

/* Beside the CPU's use, "memory_used" may as well be the machine's. */
static void doubt_memory(struct log_layout *layout)
{
    if (!mentions_the_cpu(layout) || mentions_the_machines_memory(layout))
        return;
    ARRAY_EACH (column, layout->columns)
        if ((column->dimension == DIMENSION_BYTES || column->field == LOG_MEMORY_ACTIVITY) && !column->names_gpus &&
            !layout->is_dmon)
            column->field = LOG_UNKNOWN;
}

/* Returns how many of the names are known, or 0 if they are no header. */
static size_t try_header(struct log_layout *layout, struct cells *names, const char *line)
{
    char separator = layout->separator;
    if (separator != ',' && !strchr(line, separator))
        return 0;
    cells_split(names, line + strspn(line, "# "), separator);
    /* Any title has words between spaces, and may be the name of one column. */
    bool is_title = separator == ' ' ? !are_dmon_names(names) : names->count == 1 && *line == '#';
    if (is_title || cells_numeric(names))
        return 0;
    name_columns(layout, names, cells_filled(names));
    return shows_a_gpu(layout) ? layout->columns.count - layout_count(layout, LOG_UNKNOWN) : 0;
}

bool layout_from_header(struct log_layout *layout, const char *line)
{
    /* It is the command that wrote the log, saved above it. */
    if (strstr(line, "--query-gpu") || strstr(line, "nvidia-smi "))
        return false;
    struct cells names = {0};
    size_t most_known = 0;
    for (const char *separator = CELL_SEPARATORS; *separator; separator++) {
        struct log_layout tried = {.separator = *separator};
        size_t known = try_header(&tried, &names, line);
        layout_free(known > most_known ? layout : &tried);
        if (known > most_known) {
            most_known = known;
            *layout = tried;
        }
    }
    cells_free(&names);
    if (!most_known)
        return false;
    doubt_memory(layout);
    layout_find_groups(layout);
    return true;
}

int layout_from_list(struct log_layout *layout, const char *list, struct error *err)
{
    struct cells names = {0};
    cells_split(&names, list, ',');
    name_columns(layout, &names, names.count);
    cells_free(&names);
    bool has_reading = false;
    ARRAY_EACH (column, layout->columns) {
        if (text_is_one_of(column->name, (const char *const[]){"-", "_", "", "skip", NULL}))
            column->field = LOG_UNUSED;
        if (column->field == LOG_UNKNOWN)
            return error_set(err, "--columns: '%s' is no field of nvidia-smi; write - for a column to leave out",
                             column->name);
        has_reading = has_reading || log_is_reading(column->field);
    }
    if (!has_reading)
        return error_set(err, "--columns names no reading, such as utilization.gpu or power.draw");
    layout_find_groups(layout);
    return 0;
}

bool layout_find_time_by_content(struct log_layout *layout, const struct cells *row)
{
    if (layout_count(layout, LOG_TIME) || layout_count(layout, LOG_DATE))
        return false;
    for (size_t i = 0; i < layout->columns.count; i++) {
        const char *rest = row->items[i];
        struct log_clock clock = {.month_comes_first = true};
        if (layout->columns.items[i].field != LOG_UNKNOWN || log_take_time(&clock, &rest).status != CELL_READ ||
            *rest || clock.kind == TIME_OF_DAY || !strchr(row->items[i], ':'))
            continue;
        layout->columns.items[i].field = LOG_TIME;
        ARRAY_EACH (group, layout->groups)
            group->positions[LOG_TIME] = (int)i;
        return true;
    }
    return false;
}

void layout_free(struct log_layout *layout)
{
    ARRAY_EACH (group, layout->groups)
        free(group->readings.items);
    free(layout->groups.items);
    free(layout->columns.items);
    *layout = (struct log_layout){0};
}
