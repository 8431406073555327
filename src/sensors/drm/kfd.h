/* ROCm's compute driver, which numbers AMD's GPUs and knows each process's memory, whoever owns it. */
#pragma once

#include "sensors/drm/card.h"

struct kfd_node {
    uint64_t id;
    struct card *card; /* Several nodes share a card that is partitioned. */
};

/* The nodes are the GPUs that this process may use, in ROCm's order. */
struct kfd {
    ARRAY(struct kfd_node) nodes;
    bool has_our_pids;
};

void kfd_open(struct kfd *kfd, const struct cards *cards, const struct sensing *sensing);
/* Adds the processes that the driver lists to each card's users. */
void kfd_add_users(const struct kfd *kfd, const struct cards *cards, const struct sensing *sensing);
