#include "import/gpu_log/table/style.h"

#include <ctype.h>
#include <string.h>

static bool has_units(const char *line)
{
    for (const char *c = line; *c; c++) {
        const char *unit = c + 1 + (c[1] == ' ');
        if (isdigit((unsigned char)*c) &&
            (*unit == '%' || (*unit == 'W' && !isalpha((unsigned char)unit[1])) || strncmp(unit, "MiB", 3) == 0))
            return true;
    }
    return false;
}

static bool has_space_after(const char *line, char separator)
{
    const char *last = strrchr(line, separator);
    return last && last[1] == ' ';
}

struct table_style table_style_of(const char *line, const struct table_line *read, const struct log_layout *layout)
{
    struct table_style style = {true, has_units(line + read->start_size),
                                layout->separator != ' ' && has_space_after(line, layout->separator)};
    ARRAY_EACH (position, layout->groups.items->readings) {
        enum dimension dimension = layout->columns.items[*position].dimension;
        if (dimension == DIMENSION_PERCENT || dimension == DIMENSION_BYTES || layout->is_dmon)
            style.has_fractions = style.has_fractions || strchr(read->cells.items[*position], '.');
    }
    return style;
}

int table_style_distance(const struct table_style *style, const struct table_style *other)
{
    return (style->has_units != other->has_units) + (style->has_fractions != other->has_fractions) +
           (style->has_space_after_separator != other->has_space_after_separator);
}

bool table_style_matches(const struct table_style *style, const char *line, const struct log_layout *layout)
{
    if (style->has_units)
        return has_units(line);
    if (layout->separator == ' ')
        return !strpbrk(line, style->has_fractions ? ",;" : ",;./");
    return strchr(line, layout->separator) &&
           has_space_after(line, layout->separator) == style->has_space_after_separator;
}
