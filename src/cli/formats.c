#include "cli/formats.h"

#include "base/buffer.h"
#include "base/text.h"

#define FORMAT(name) extern const struct format name##_format;
#include "cli/formats.def"
#undef FORMAT

const struct format *const format_table[] = {
#define FORMAT(name) &name##_format,
#include "cli/formats.def"
#undef FORMAT
    NULL,
};

const struct format *format_find(const char *name)
{
    for (const struct format *const *format = format_table; *format; format++)
        if (text_equal((*format)->name, name))
            return *format;
    return NULL;
}

const struct format *format_of_path(const char *path)
{
    for (const struct format *const *format = format_table; *format; format++)
        if ((*format)->extension && text_ends_with(path, (*format)->extension))
            return *format;
    return NULL;
}

static void add_comparison_choices(struct buffer *choices, bool writes_many)
{
    for (const struct format *const *format = format_table; *format; format++)
        if ((*format)->write_comparison && ((*format)->write_many != NULL) == writes_many)
            buffer_printf(choices, "%s%s", choices->size ? "|" : "", (*format)->name);
}

const char *format_comparison_choices(void)
{
    static struct buffer choices;
    /* The formats that can show everything come first. */
    if (!choices.size) {
        add_comparison_choices(&choices, true);
        add_comparison_choices(&choices, false);
    }
    return buffer_text(&choices);
}

char *format_names_for_many(void)
{
    struct buffer names = {0};
    const char *last = NULL;
    for (const struct format *const *format = format_table; *format; format++) {
        if (!(*format)->write_many)
            continue;
        if (last)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", last);
        last = (*format)->name;
    }
    buffer_printf(&names, " or %s", last);
    return buffer_take(&names);
}
