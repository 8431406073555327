#include "sensors/drm/kfd.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/drm/holders.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define KFD "%s/class/kfd/kfd"
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

static struct card *card_of(const struct cards *cards, const char *properties)
{
    uint64_t minor, domain = 0, location;
    char name[CARD_NAME_SIZE];
    if (scan_keyed_u64(properties, "drm_render_minor ", &minor)) {
        snprintf(name, sizeof(name), "renderD%" PRIu64, minor);
        if (cards_find_node(cards, name))
            return cards_find_node(cards, name);
    }
    /* A partition has a device file of its own, and its number in place of the card's PCI function. */
    if (!scan_keyed_u64(properties, "location_id ", &location))
        return NULL;
    scan_keyed_u64(properties, "domain ", &domain);
    snprintf(name, sizeof(name), "%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".", domain, location >> 8,
             location >> 3 & 0x1f);
    ARRAY_EACH (card, *cards)
        if (text_starts_with(card->series.entity, name))
            return card;
    return NULL;
}

/* The driver lists the host's pids, which in a container would be mistaken for others. */
static bool is_in_first_namespace(const char *procfs)
{
    char path[PATH_MAX], target[64] = {0};
    snprintf(path, sizeof(path), "%s/self/ns/pid", procfs);
    return readlink(path, target, sizeof(target) - 1) < 0 || text_equal(target, FIRST_PID_NAMESPACE);
}

void kfd_open(struct kfd *kfd, const struct cards *cards, const struct sensing *sensing)
{
    char *folder = xformat(KFD "/topology/nodes", sensing->sysfs), properties[4096];
    struct name_list names;
    folder_list(folder, &names);
    *kfd = (struct kfd){.has_our_pids = is_in_first_namespace(sensing->procfs)};
    ARRAY_EACH (name, names) {
        /* A CPU has the id 0, and a GPU outside our device cgroup does not answer. */
        struct kfd_node node = {0};
        if (path_read_u64(&node.id, "%s/%s/gpu_id", folder, *name) && node.id &&
            path_read_text(properties, sizeof(properties), "%s/%s/properties", folder, *name) &&
            (node.card = card_of(cards, properties)) && node.card->is_reachable)
            *ARRAY_PUSH(kfd->nodes) = node;
    }
    name_list_free(&names);
    free(folder);
}

struct listing {
    const struct kfd *kfd;
    const struct cards *cards;
    const struct sensing *sensing;
};

static void add_process(int pid, void *context)
{
    const struct listing *listing = context;
    ARRAY_EACH (card, *listing->cards) {
        double bytes = 0;
        uint64_t part;
        ARRAY_EACH (node, listing->kfd->nodes)
            if (node->card == card &&
                path_read_u64(&part, KFD "/proc/%d/vram_%" PRIu64, listing->sensing->sysfs, pid, node->id))
                bytes += (double)part;
        if (bytes < MIN_BYTES_IN_USE)
            continue;
        /* The process's fdinfo shows the same memory, so the two are not added. */
        struct card_user *user = card_user(card, pid);
        user->bytes = fmax(user->bytes, bytes);
        if (user->owner == OWNER_UNKNOWN)
            user->owner = gpu_owner_of(pid, listing->sensing, &user->rank);
    }
}

void kfd_add_users(const struct kfd *kfd, const struct cards *cards, const struct sensing *sensing)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), KFD "/proc", sensing->sysfs);
    if (kfd->has_our_pids && kfd->nodes.count)
        process_each_number(path, add_process, &(struct listing){kfd, cards, sensing});
}
