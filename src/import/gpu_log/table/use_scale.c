#include "import/gpu_log/table/use_scale.h"

#include <string.h>

void log_watch_use(struct log_use_scale *scale, const struct log_rows *rows, const struct log_row *row,
                   const struct log_layout *layout, const struct cells *cells)
{
    double use = log_row_value(row, LOG_UTILIZATION);
    scale->most_use = use > scale->most_use ? use : scale->most_use;
    if (!(use > 0 && use < 1) || scale->fractional_line)
        return;
    ARRAY_EACH (column, layout->columns)
        if (column->field == LOG_UTILIZATION && !column->unit &&
            !strchr(cells->items[column - layout->columns.items], '%'))
            scale->fractional_line = rows->line;
}

int log_check_use(const struct log_use_scale *scale, const struct log_rows *rows, const char *advice, struct error *err)
{
    if (!scale->fractional_line || scale->most_use > 1)
        return 0;
    error_set(err, "%s, line %ld: the GPU's use is never above 1, so it may be in percent or a share of 1",
              rows->file->name, scale->fractional_line);
    return error_advise(err, 0, advice);
}
