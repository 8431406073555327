#include "sensors/mark_names.h"

#include "base/text.h"

#include <inttypes.h>

/* A name that cannot be shown in full ends in a part of its key, which keeps it apart from others that begin alike. */
char *mark_entity(const char *name, size_t most, uint64_t key, const struct sensing *sensing)
{
    char *start = xformat("%.*s", TEXT_AT_MOST(most, name));
    struct buffer entity = {0};
    buffer_printf(&entity, "%s/", sensor_rank(sensing).text);
    size_t prefix = entity.size;
    text_append_utf8(&entity, start);
    if (!text_equal(buffer_text(&entity) + prefix, name))
        buffer_printf(&entity, "…%08" PRIx32, (uint32_t)(key >> 24U));
    free(start);
    return buffer_take(&entity);
}
