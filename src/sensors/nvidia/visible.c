/* CUDA_VISIBLE_DEVICES, read as CUDA reads it. NVML itself ignores it. */
#include "base/scan.h"
#include "base/text.h"
#include "sensors/nvidia/gpu.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool has_slice(const struct gpu *gpu, const char *prefix)
{
    ARRAY_EACH (part, gpu->parts)
        if (text_starts_with(part->series.entity, prefix))
            return true;
    return false;
}

bool gpus_are_chosen_by_speed(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    return list && isdigit((unsigned char)list[strspn(list, " ")]) &&
           !text_equal(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
}

static size_t cuda_index(const struct gpu *gpus, size_t count, const struct gpu *gpu)
{
    size_t before = 0;
    for (const struct gpu *other = gpus; other < gpus + count; other++)
        before += other->speed > gpu->speed || (other->speed == gpu->speed && other < gpu);
    return before;
}

struct gpu *gpus_drop_guess(struct gpu *gpus, size_t count)
{
    struct gpu *slowest = NULL;
    for (struct gpu *gpu = gpus; gpu < gpus + count; gpu++)
        if (gpu->is_guessed && !gpu->had_job && !gpu->had_unknown && (!slowest || gpu->speed <= slowest->speed))
            slowest = gpu;
    if (!slowest)
        return NULL;
    slowest->visible = slowest->is_guessed = false;
    ARRAY_EACH (part, slowest->parts)
        part->visible = false;
    return slowest;
}

static bool matches(const struct gpu *gpu, size_t position, const char *item)
{
    uint64_t number;
    /* Before driver 470, a MIG device was named MIG-<its GPU's UUID>/<instance>/<instance>. */
    if (text_starts_with(item, "MIG-GPU-"))
        item += strlen("MIG-");
    if (text_starts_with(item, "GPU-"))
        return strncasecmp(gpu->series.entity, item, strcspn(item, "/")) == 0;
    if (text_starts_with(item, "MIG-"))
        return has_slice(gpu, item);
    /* CUDA numbers only the GPUs that it may open. */
    return scan_u64(&item, &number) && number == position;
}

/* Returns NULL unless exactly one GPU matches. */
static struct gpu *named_by(struct gpu *gpus, size_t count, const char *item)
{
    struct gpu *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!matches(&gpus[i], cuda_index(gpus, count, &gpus[i]), item))
            continue;
        if (found)
            return NULL;
        found = &gpus[i];
    }
    return found;
}

static void mark_all(struct gpu *gpus, size_t count, bool visible)
{
    for (size_t i = 0; i < count; i++) {
        gpus[i].visible = visible;
        ARRAY_EACH (part, gpus[i].parts)
            part->visible = visible;
    }
}

/* An item that names the card stands for all its slices. */
static bool names_part(const struct gpu *gpu, const struct gpu_part *part, const char *item)
{
    if (!gpu->is_sliced || !text_starts_with(item, "MIG-"))
        return true;
    const char *slash = strchr(item, '/');
    if (!slash)
        return text_starts_with(part->series.entity, item);
    const char *cursor = slash + 1;
    uint64_t instance;
    return scan_u64(&cursor, &instance) && instance == part->instance;
}

bool gpus_add_visible(struct gpu *gpus, size_t count, const char *list)
{
    bool is_more = false;
    char *copy = xstrdup(list ? list : ""), *rest = copy;
    for (size_t i = 0; !list && i < count; i++)
        is_more |= !gpus[i].visible;
    if (!list)
        mark_all(gpus, count, true);
    struct gpu *gpu;
    for (char *item; list && (item = strsep(&rest, ",")) && (gpu = named_by(gpus, count, item = text_trim(item)));) {
        ARRAY_EACH (part, gpu->parts) {
            is_more |= !part->visible && names_part(gpu, part, item);
            part->visible |= names_part(gpu, part, item);
        }
        gpu->is_guessed |= !gpu->visible && gpus_are_chosen_by_speed();
        gpu->visible = true;
    }
    free(copy);
    return is_more;
}

void gpus_mark_visible(struct gpu *gpus, size_t count, const char *list)
{
    mark_all(gpus, count, !list);
    char *copy = xstrdup(list ? list : ""), *rest = copy;
    for (char *item; (item = strsep(&rest, ","));) {
        item = text_trim(item);
        struct gpu *gpu = named_by(gpus, count, item);
        /* The list ends at the first bad item, and a repeat voids all of it. */
        if (!gpu)
            break;
        if (gpu->visible && !text_starts_with(item, "MIG-")) {
            mark_all(gpus, count, false);
            break;
        }
        gpu->visible = true;
        ARRAY_EACH (part, gpu->parts)
            part->visible |= names_part(gpu, part, item);
    }
    for (size_t i = 0; i < count; i++)
        gpus[i].is_guessed = gpus[i].visible && gpus_are_chosen_by_speed();
    free(copy);
}
