#include "analysis/rules/gpu_vendor.h"

#include "analysis/gpu/device.h"
#include "base/text.h"
#include "model/names.h"

#include <stdio.h>
#include <string.h>

#define UUID_LENGTH 40
#define RESET_THE_CARD "have the GPU reset or its driver updated"
#define NVIDIA_WORDS                                                                               \
    .name = VENDOR_NVIDIA, .torch_device = "cuda", .how_to_hide = "CUDA_VISIBLE_DEVICES= (empty)", \
    .fewer_launches = "torch.compile(mode=\"reduce-overhead\")",                                   \
    .less_fragmentation = "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"

static const struct gpu_vendor vendors[] = {
    {
        NVIDIA_WORDS,
        .show_all = "nvidia-smi -i # -q",
        .show_limit = "nvidia-smi -i # -q -d POWER",
        .set_limit = "nvidia-smi -i # -pl WATTS",
        .show_slowdown = "nvidia-smi -i # -q -d PERFORMANCE",
        .how_to_reset = RESET_THE_CARD,
    },
    {
        .name = VENDOR_AMD,
        .torch_device = "cuda",
        .how_to_hide = "ROCR_VISIBLE_DEVICES= (empty)",
        .fewer_launches = "torch.compile(mode=\"reduce-overhead\")",
        .less_fragmentation = "set PYTORCH_HIP_ALLOC_CONF=expandable_segments:True",
        .show_all = "amd-smi metric -g #",
        .show_limit = "amd-smi static -g # --limit",
        .set_limit = "amd-smi set -g # --power-cap WATTS",
        .show_slowdown = "amd-smi metric -g #",
        .how_to_reset = RESET_THE_CARD,
    },
    {
        .name = VENDOR_INTEL,
        .torch_device = "xpu",
        .how_to_hide = "ZE_AFFINITY_MASK=-1",
        .fewer_launches = "torch.compile()",
        .less_fragmentation = "call torch.xpu.empty_cache() between phases",
        .show_all = "xpu-smi stats -d #",
        .show_limit = "xpu-smi config -d #",
        .set_limit = "xpu-smi config -d # --powerlimit WATTS",
        .show_slowdown = "xpu-smi health -d #",
        .how_to_reset = RESET_THE_CARD,
    },
};

/* A Jetson has no nvidia-smi that shows these, and its GPU cannot be reset by itself. */
static const struct gpu_vendor jetson = {
    NVIDIA_WORDS,
    .show_all = "tegrastats",
    .show_limit = "nvpmodel -q",
    .set_limit = "nvpmodel -m MODE",
    .show_slowdown = "tegrastats",
    .how_to_reset = "restart the board or update JetPack",
    .is_embedded = true,
};

const struct gpu_vendor *gpu_vendor_of(const struct node *node, const char *uuid)
{
    const struct gpu_record *gpu = gpu_record_of(node, uuid);
    if (text_equal(gpu->sensor, SENSOR_NAME_TEGRASTATS))
        return &jetson;

    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (text_equal(vendors[i].name, gpu->vendor))
            return &vendors[i];
    return &vendors[0];
}

const struct gpu_vendor *gpu_vendor_at_work(const struct node_evidence *seen)
{
    const struct timeline *timeline = &seen->timeline;
    return gpu_vendor_of(seen->node, timeline->working_gpus.count ? timeline->working_gpus.items[0] : "");
}

/* In a job's device cgroup NVIDIA's indexes start again at 0, so only a UUID names the same card for an administrator.
 */
struct gpu_command gpu_command(const char *pattern, const struct node *node, const char *uuid)
{
    struct gpu_command command;
    char index[16];
    snprintf(index, sizeof(index), "%d", integer_or(gpu_record_of(node, uuid)->index, 0));
    bool is_uuid = text_starts_with(uuid, "GPU-") && strlen(uuid) == UUID_LENGTH &&
                   !uuid[strspn(uuid, "GPU-0123456789abcdefABCDEF")];
    size_t before = strcspn(pattern, "#");
    if (pattern[before])
        snprintf(command.text, sizeof(command.text), "%.*s%s%s", (int)before, pattern, is_uuid ? uuid : index,
                 pattern + before + 1);
    else
        text_copy(command.text, sizeof(command.text), pattern);
    return command;
}
