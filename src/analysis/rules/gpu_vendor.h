/* The words in which advice differs between the GPUs' vendors. */
#pragma once

#include "analysis/rules/finding.h"

struct gpu_vendor {
    const char *name;
    const char *torch_device;
    const char *how_to_hide;
    const char *fewer_launches, *less_fragmentation, *how_to_reset;
    /* In these commands, '#' stands for the GPU. */
    const char *show_all, *show_limit, *set_limit, *show_slowdown;
    bool is_embedded; /* It is part of a device, where no other job waits for it. */
};

struct gpu_command {
    char text[120];
};

const struct gpu_vendor *gpu_vendor_of(const struct node *node, const char *uuid);
/* Gives the vendor of the first GPU that the job worked on. */
const struct gpu_vendor *gpu_vendor_at_work(const struct node_evidence *seen);
struct gpu_command gpu_command(const char *pattern, const struct node *node, const char *uuid);
