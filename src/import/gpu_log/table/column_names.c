#include "import/gpu_log/table/column_names.h"

#include "base/text.h"
#include "import/gpu_log/dcgmi/header.h"
#include "import/gpu_log/table/column_groups.h"
#include "import/times.h"

#include <ctype.h>
#include <string.h>

#define MAX_COLUMNS 512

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
    for (size_t i = 0; i < count && i < MAX_COLUMNS; i++)
        *ARRAY_PUSH(layout->columns) = log_column_named(names->items[i], layout->is_dmon);
    layout_drop_unlikely_numbers(layout);
}

/* Returns whether a word in any column's name starts with one of `words`. */
static bool mentions(const struct log_layout *layout, const char *const *words)
{
    ARRAY_EACH (column, layout->columns)
        for (const char *const *word = words; *word; word++)
            for (const char *at = column->name; (at = strcasestr(at, *word)); at++)
                if (at == column->name || !isalpha((unsigned char)at[-1]))
                    return true;
    return false;
}

/* A row is then a process, or a whole run. */
static bool has_other_rows_than_samples(const struct log_layout *layout)
{
    bool is_mostly_unknown = 2 * layout_count(layout, LOG_UNKNOWN) > layout->columns.count;
    bool has_use = layout_count(layout, LOG_UTILIZATION), has_power = layout_count(layout, LOG_POWER);
    if (mentions(layout, (const char *const[]){"utilization.gpu", "power.draw", NULL}))
        return false;
    if (mentions(layout, (const char *const[]){"pid", NULL}) && (layout->is_dmon || !(has_use || has_power)))
        return true;
    if (mentions(layout, (const char *const[]){"duration", "emissions", NULL}))
        return is_mostly_unknown || !has_use;
    return is_mostly_unknown && mentions(layout, (const char *const[]){"runtime", "run_time", "execution_time", NULL});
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
    bool has_use_or_power = layout_count(layout, LOG_UTILIZATION) || layout_count(layout, LOG_POWER);
    if (mentions_the_cpu(layout) || mentions_the_machines_memory(layout) || !has_use_or_power)
        return false;
    readings -= layout_count(layout, LOG_TEMPERATURE);
    return !unrelated || (readings > 1 && 2 * unrelated < layout->columns.count);
}

/* Beside the CPU's use, "memory_used" may as well be the machine's. */
static void drop_ambiguous_memory(struct log_layout *layout)
{
    if (!mentions_the_cpu(layout) || mentions_the_machines_memory(layout))
        return;
    ARRAY_EACH (column, layout->columns)
        if ((column->dimension == DIMENSION_BYTES || column->field == LOG_MEMORY_ACTIVITY) && !column->names_gpus &&
            !layout->is_dmon)
            column->field = LOG_UNKNOWN;
}

/* Names that are aligned with blanks may have a space in them, as "Mem Used" does. */
static void split_at_wide_blanks(struct cells *names, const char *line)
{
    char *text = xstrdup(line);
    for (char *blanks = text; (blanks = strstr(blanks, "  ")); blanks += 1 + strspn(blanks + 1, " "))
        *blanks = '\t';
    cells_split(names, text, '\t');
    names->count = cells_filled(names);
    free(text);
}

/* Returns how many of the names are known, or 0 if they are no header. */
static size_t try_header(struct log_layout *layout, struct cells *names, const char *line)
{
    char separator = layout->separator;
    if (separator != ',' && !strchr(line, separator))
        return 0;
    const char *start = line + strspn(line, "# ");
    cells_split(names, start, separator);
    /* Any title has words between single spaces, and may be the name of one column. */
    bool is_aligned = separator == ' ' && !are_dmon_names(names);
    if (is_aligned && strchr(line, '|'))
        return 0;
    if (is_aligned)
        split_at_wide_blanks(names, start);
    if ((names->count == 1 && (is_aligned || *line == '#')) || cells_numeric(names) ||
        cells_filled(names) > MAX_COLUMNS)
        return 0;
    name_columns(layout, names, cells_filled(names));
    return shows_a_gpu(layout) ? layout->columns.count - layout_count(layout, LOG_UNKNOWN) : 0;
}

static bool has_a_value(const char *line)
{
    for (const char *mark = line; (mark = strpbrk(mark, "=.")); mark++)
        if (isdigit((unsigned char)mark[1]) && (*mark == '=' || (mark > line && isdigit((unsigned char)mark[-1]))))
            return true;
    return false;
}

bool layout_from_header(struct log_layout *layout, const char *line)
{
    /* It is the command that wrote the log, or a line with values, whose words need not be looked up. */
    if (strstr(line, "--query-gpu") || strstr(line, "nvidia-smi ") || has_a_value(line))
        return false;
    /* Its GPU and POWER would pass for a table's names. */
    if (strchr(line, '#') && dcgmi_is_header(line))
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
    drop_ambiguous_memory(layout);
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

static bool find_time_by_content(struct log_layout *layout, const struct cells *row)
{
    if (layout_count(layout, LOG_TIME) || layout_count(layout, LOG_DATE))
        return false;
    for (size_t i = 0; i < layout->columns.count; i++) {
        const char *rest = row->items[i];
        if (layout->columns.items[i].field != LOG_UNKNOWN || !strchr(rest, ':') || log_is_time_of_day(rest) ||
            !log_skip_time(&rest, NULL) || *rest)
            continue;
        layout->columns.items[i].field = LOG_TIME;
        ARRAY_EACH (group, layout->groups)
            group->positions[LOG_TIME] = (int)i;
        return true;
    }
    return false;
}

/* A column that is called "GPU" may hold the card's name. */
static bool find_name_by_content(struct log_layout *layout, const struct cells *row)
{
    int *positions = layout->groups.items->positions, position = positions[LOG_INDEX];
    const char *cell = position < 0 ? "" : row->items[position];
    if (!isalpha((unsigned char)*cell) || !strchr(cell, ' ') || strncasecmp(cell, "GPU", strlen("GPU")) == 0 ||
        !layout->columns.items[position].names_gpus || positions[LOG_NAME] >= 0)
        return false;
    layout->columns.items[position].field = LOG_NAME;
    positions[LOG_NAME] = position;
    positions[LOG_INDEX] = -1;
    return true;
}

bool layout_learn_from_row(struct log_layout *layout, const struct cells *row)
{
    bool has_name = find_name_by_content(layout, row), has_time = find_time_by_content(layout, row);
    return has_time || has_name;
}

void layout_warn_of_unclear_names(const struct log_layout *layout, struct run *run, const char *name,
                                  const char *advice)
{
    struct buffer unknown = {0};
    ARRAY_EACH (column, layout->columns)
        if (column->field == LOG_UNKNOWN && log_name_suggests_a_reading(column->name))
            buffer_printf(&unknown, "%s'%s'", unknown.size ? ", " : "", column->name);
    if (unknown.size)
        run_warn(run, "%s: it is not clear what is under %.*s, so that is left out.%s", name,
                 TEXT_AT_MOST(600, buffer_text(&unknown)), advice);
    buffer_free(&unknown);
}
