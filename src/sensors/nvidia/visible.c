/* CUDA_VISIBLE_DEVICES, read as CUDA reads it. NVML itself ignores it. */
#include "base/scan.h"
#include "base/text.h"
#include "sensors/nvidia/gpu.h"

#include <string.h>
#include <strings.h>

#define MOST_MIG_SLOTS 64

static bool has_mig_device(const struct nvml *nvml, const struct gpu *gpu, const char *prefix)
{
    uint32_t slots = 0;
    if (NVML_CALL(nvml, mig_slots, gpu->device, &slots) != NVML_OK)
        return false;
    for (uint32_t slot = 0; slot < slots && slot < MOST_MIG_SLOTS; slot++) {
        nvml_device part;
        char uuid[NVML_TEXT_SIZE] = {0};
        if (NVML_CALL(nvml, mig_device, gpu->device, slot, &part) == NVML_OK &&
            NVML_CALL(nvml, uuid, part, uuid, sizeof(uuid) - 1) == NVML_OK && text_starts_with(uuid, prefix))
            return true;
    }
    return false;
}

static bool matches(const struct nvml *nvml, const struct gpu *gpu, size_t position, const char *item)
{
    uint64_t number;
    /* Before driver 470, a MIG device was named MIG-<its GPU's UUID>/<instance>/<instance>. */
    if (text_starts_with(item, "MIG-GPU-"))
        item += strlen("MIG-");
    if (text_starts_with(item, "GPU-"))
        return strncasecmp(gpu->uuid, item, strcspn(item, "/")) == 0;
    if (text_starts_with(item, "MIG-"))
        return has_mig_device(nvml, gpu, item);
    /* CUDA numbers only the GPUs that it may open. */
    return scan_u64(&item, &number) && number == position;
}

/* NULL unless exactly one matches. */
static struct gpu *named_by(const struct nvml *nvml, struct gpu *gpus, size_t count, const char *item)
{
    struct gpu *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!matches(nvml, &gpus[i], i, item))
            continue;
        if (found)
            return NULL;
        found = &gpus[i];
    }
    return found;
}

static void mark_all(struct gpu *gpus, size_t count, bool visible)
{
    for (size_t i = 0; i < count; i++)
        gpus[i].visible = visible;
}

void gpus_mark_visible(const struct nvml *nvml, struct gpu *gpus, size_t count, const char *list)
{
    mark_all(gpus, count, !list);
    char *copy = xstrdup(list ? list : ""), *rest = copy;
    for (char *item; (item = strsep(&rest, ","));) {
        item = text_trim(item);
        struct gpu *gpu = named_by(nvml, gpus, count, item);
        /* The list ends at the first bad item, and a repeat voids all of it. */
        if (!gpu)
            break;
        if (gpu->visible && !text_starts_with(item, "MIG-")) {
            mark_all(gpus, count, false);
            break;
        }
        gpu->visible = true;
    }
    free(copy);
}
