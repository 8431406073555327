#include "formats/gpu_log/layout.h"

#include "base/text.h"
#include "formats/gpu_log/times.h"

#include <string.h>

#define MOST_COLUMNS 512

static bool are_dmon_names(const struct cells *names)
{
    static const char *const own_names[] = {"pwr", "gtemp", "sm", "pclk", "fb", "pviol", NULL};
    ARRAY_EACH (name, *names)
        for (const char *const *own = own_names; *own; own++)
            if (strcasecmp(*name, *own) == 0)
                return true;
    return false;
}

/* Returns how many of the columns are known, or 0 if none is a reading. */
static size_t name_columns(struct log_layout *layout, const struct cells *names, size_t count)
{
    size_t known = 0, readings = 0;
    layout->is_dmon = are_dmon_names(names);
    for (size_t i = 0; i < count && i < MOST_COLUMNS; i++) {
        struct log_column column = log_column_named(names->items[i], layout->is_dmon);
        *ARRAY_PUSH(layout->columns) = column;
        known += column.field != LOG_UNKNOWN;
        readings += column.field >= LOG_FIRST_READING && column.field < LOG_FIELD_COUNT;
    }
    return readings ? known : 0;
}

bool layout_from_header(struct log_layout *layout, const char *line)
{
    /* The command that wrote the log, saved above it. */
    if (strstr(line, "--query-gpu"))
        return false;
    struct cells names = {0};
    size_t most_known = 0;
    for (const char *separator = CELL_SEPARATORS; *separator; separator++) {
        struct log_layout tried = {.separator = *separator};
        cells_split(&names, line + strspn(line, "# "), *separator);
        size_t known = cells_numeric(&names) ? 0 : name_columns(&tried, &names, cells_filled(&names));
        /* Any title has words between spaces, and may be the name of one column. */
        bool is_title = *separator == ' ' ? !tried.is_dmon : names.count == 1 && (*separator != ',' || *line == '#');
        if (known > most_known && !is_title) {
            most_known = known;
            layout_free(layout);
            *layout = tried;
        } else {
            layout_free(&tried);
        }
    }
    cells_free(&names);
    return most_known > 0;
}

int layout_from_list(struct log_layout *layout, const char *list, struct error *err)
{
    struct cells names = {0};
    cells_split(&names, list, ',');
    int status = 0;
    if (!name_columns(layout, &names, names.count))
        status = error_set(err, "--columns names no reading, such as utilization.gpu or power.draw");
    cells_free(&names);
    ARRAY_EACH (column, layout->columns) {
        if (text_is_one_of(column->name, (const char *const[]){"-", "_", "", "skip", NULL}))
            column->field = LOG_UNUSED;
        if (column->field == LOG_UNKNOWN)
            return error_set(err, "--columns: '%s' is no field of nvidia-smi; write - for a column to leave out",
                             column->name);
    }
    return status;
}

int layout_find(const struct log_layout *layout, enum log_field field)
{
    const struct log_column *best = NULL;
    ARRAY_EACH (column, layout->columns)
        if (column->field == field && (!best || column->rank < best->rank))
            best = column;
    return best ? (int)(best - layout->columns.items) : -1;
}

static const char *likely_name(const char *cell)
{
    struct log_clock clock = {0};
    if (log_read_time(&clock, cell, NULL).status == CELL_READ && clock.kind != TIME_BARE_NUMBER)
        return "timestamp";
    return text_starts_with(cell, "GPU-") ? "uuid"
           : text_ends_with(cell, "%")    ? "utilization.?"
           : text_ends_with(cell, "MiB")  ? "memory.?"
           : text_ends_with(cell, " W")   ? "power.?"
           : text_ends_with(cell, "MHz")  ? "clocks.?"
                                          : "?";
}

void layout_suggest(struct buffer *out, const struct cells *row)
{
    for (size_t i = 0, count = cells_filled(row); i < count; i++)
        buffer_printf(out, "%s%s", i ? "," : "", likely_name(row->items[i]));
}

void layout_free(struct log_layout *layout)
{
    free(layout->columns.items);
    *layout = (struct log_layout){0};
}
