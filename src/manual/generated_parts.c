#include "manual/generated_parts.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/output.h"
#include "manual/field_tables.h"
#include "manual/reference_tables.h"

#include <string.h>

#define START_MARKER "<!-- Generated: %s. To renew it: cmake --build build --target docs -->\n"
#define END_MARKER "<!-- End of the generated part. -->\n"
#define MAX_PAGE_BYTES (1 << 20)

static const struct generated_part {
    const char *page;
    const char *name;
    void (*write)(struct buffer *page);
} parts[] = {
    {"advice.md", "advice", reference_add_advice},       {"fields.md", "fields", field_tables_add},
    {"metrics.md", "metrics", reference_add_metrics},    {"results.md", "variables", reference_add_variables},
    {"settings.md", "settings", reference_add_settings},
};

static int replace_part(const char *path, const char *text, const struct generated_part *part, struct error *err)
{
    char *marker = xformat(START_MARKER, part->name);
    const char *start = strstr(text, marker), *end = start ? strstr(start, END_MARKER) : NULL;
    struct buffer page = {0};
    if (end) {
        buffer_append(&page, text, (size_t)(start - text));
        buffer_printf(&page, "%s\n", marker);
        part->write(&page);
        buffer_printf(&page, "\n%s", end);
    }
    int status = end ? output_save(path, buffer_text(&page), err)
                     : error_set(err, "%s lacks the markers of its part '%s'", path, part->name);
    buffer_free(&page);
    free(marker);
    return status;
}

int generated_parts_renew(const char *folder, struct error *err)
{
    int status = 0;
    for (const struct generated_part *part = parts; part < parts + COUNT_OF(parts) && status == 0; part++) {
        char *path = xformat("%s/%s", folder, part->page);
        struct buffer old = {0};
        status = file_read_all(path, MAX_PAGE_BYTES, &old) ? replace_part(path, buffer_text(&old), part, err)
                                                           : error_from_errno(err, "cannot read %s", path);
        buffer_free(&old);
        free(path);
    }
    return status;
}
