#include "sensors/drm/fdinfo.h"

#include "base/scan.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

struct line {
    char key[64];
    uint64_t number;
    char unit[8];
};

static bool parse_line(const char *text, struct line *line)
{
    size_t length = strcspn(text, ":\n");
    if (text[length] != ':' || length >= sizeof(line->key))
        return false;
    text_copy(line->key, length + 1, text);
    const char *cursor = text + length + 1;
    if (!scan_u64(&cursor, &line->number))
        return false;
    scan_word(&cursor, line->unit, sizeof(line->unit));
    return true;
}

static const char *after(const char *key, const char *prefix)
{
    return text_starts_with(key, prefix) ? key + strlen(prefix) : NULL;
}

const struct engine *fdinfo_engine(const struct fdinfo *info, const char *name)
{
    for (size_t i = 0; i < info->engine_count; i++)
        if (text_equal(info->engines[i].name, name))
            return &info->engines[i];
    return NULL;
}

static struct engine *engine_named(struct fdinfo *info, const char *name, struct engine *overflow)
{
    const struct engine *known = fdinfo_engine(info, name);
    if (known)
        return &info->engines[known - info->engines];
    struct engine *engine = info->engine_count < MAX_ENGINES ? &info->engines[info->engine_count++] : overflow;
    *engine = (struct engine){.capacity = 1};
    text_copy(engine->name, sizeof(engine->name), name);
    return engine;
}

static void add_memory(struct fdinfo *info, const char *region, const struct line *line)
{
    double bytes = (double)line->number * (text_equal(line->unit, "KiB")   ? KIB
                                           : text_equal(line->unit, "MiB") ? MIB
                                                                           : 1);
    if (isnan(info->card_bytes))
        info->card_bytes = info->system_bytes = 0;
    if (text_starts_with(region, "vram") || text_starts_with(region, "local"))
        info->card_bytes += bytes;
    else if (text_equal(region, "gtt") || text_starts_with(region, "system"))
        info->system_bytes += bytes;
}

bool fdinfo_parse(const char *text, struct fdinfo *info)
{
    *info = (struct fdinfo){.card_bytes = NAN, .system_bytes = NAN};
    /* Newer amdgpu drivers print each region under both names. */
    const char *memory = scan_after_key(text, "drm-resident-") ? "drm-resident-" : "drm-memory-", *name;
    struct engine overflow;
    struct line line;
    for (const char *cursor = text; cursor; cursor = scan_next_line(cursor)) {
        if (!parse_line(cursor, &line))
            continue;
        if ((name = after(line.key, memory)))
            add_memory(info, name, &line);
        else if ((name = after(line.key, "drm-engine-capacity-")))
            engine_named(info, name, &overflow)->capacity = line.number ? line.number : 1;
        else if ((name = after(line.key, "drm-engine-")) || (name = after(line.key, "drm-cycles-")))
            engine_named(info, name, &overflow)->busy = line.number;
        else if ((name = after(line.key, "drm-total-cycles-")))
            engine_named(info, name, &overflow)->elapsed = line.number;
    }
    return scan_keyed_u64(text, "drm-client-id:", &info->client);
}
