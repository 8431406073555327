#include "sensors/drm/card.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"
#include "base/text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define UEVENT_SIZE 1024
#define ACCELERATOR_CLASS "120000"

static void copy_value(char *to, size_t size, const char *uevent, const char *key)
{
    const char *value = scan_after_key(uevent, key);
    to[0] = '\0';
    if (value)
        scan_word(&value, to, size);
}

/* A name such as "card1-DP-1" belongs to a connector, and not to a card. */
static bool identify(struct card *card, const char *sysfs, const char *name, const char *const *drivers)
{
    char uevent[UEVENT_SIZE], pci_class[CARD_NAME_SIZE];
    if (!text_starts_with(name, "card") || strchr(name, '-') ||
        !path_read_text(uevent, sizeof(uevent), "%s/class/drm/%s/device/uevent", sysfs, name))
        return false;
    text_copy(card->node, sizeof(card->node), name);
    copy_value(card->driver, sizeof(card->driver), uevent, "DRIVER=");
    copy_value(card->pci_id, sizeof(card->pci_id), uevent, "PCI_ID=");
    copy_value(card->series.entity, sizeof(card->series.entity), uevent, "PCI_SLOT_NAME=");
    copy_value(pci_class, sizeof(pci_class), uevent, "PCI_CLASS=");
    card->is_accelerator = text_equal(pci_class, ACCELERATOR_CLASS);
    return text_is_one_of(card->driver, drivers) && card->series.entity[0];
}

static void list(struct name_list *names, const char *folder, const char *within)
{
    char *path = xformat("%s/%s", folder, within);
    folder_list(path, names);
    free(path);
}

bool cards_exist(const char *sysfs, const char *const *drivers)
{
    /* Most machines have not loaded the driver, and that is quicker to see than what each card is. */
    bool is_loaded = !path_exists("%s/bus/pci/drivers", sysfs), found = false;
    for (const char *const *driver = drivers; *driver && !is_loaded; driver++)
        is_loaded = path_exists("%s/bus/pci/drivers/%s", sysfs, *driver);
    if (!is_loaded)
        return false;
    struct name_list names;
    list(&names, sysfs, "class/drm");
    ARRAY_EACH (name, names)
        found = found || identify(&(struct card){0}, sysfs, *name, drivers);
    name_list_free(&names);
    return found;
}

/* i915 has a further hwmon for each part of the chip, under another name. */
static void find_hwmon(struct card *card)
{
    struct name_list names;
    char driver[CARD_NAME_SIZE];
    list(&names, card->folder, "device/hwmon");
    ARRAY_EACH (name, names)
        if (!card->hwmon && path_read_text(driver, sizeof(driver), "%s/device/hwmon/%s/name", card->folder, *name) &&
            text_equal(driver, card->driver))
            card->hwmon = xformat("%s/device/hwmon/%s", card->folder, *name);
    name_list_free(&names);
}

/* access() heeds a device cgroup as open() does, and does not wake the card. */
static void find_render_node(struct card *card, const char *sysfs)
{
    struct name_list names;
    list(&names, card->folder, "device/drm");
    ARRAY_EACH (name, names)
        if (text_starts_with(*name, "renderD"))
            text_copy(card->render_node, sizeof(card->render_node), *name);
    name_list_free(&names);
    char *path = xformat("%s/../dev/dri/%s", sysfs, card->render_node);
    card->is_reachable = !card->render_node[0] || !path_exists("%s/../dev", sysfs) || access(path, R_OK | W_OK) == 0;
    free(path);
}

static bool serves_desktop(const struct card *card, const char *sysfs, const struct name_list *entries)
{
    size_t length = strlen(card->node);
    char state[CARD_NAME_SIZE];
    uint64_t is_console;
    ARRAY_EACH (entry, *entries) {
        if (strstr(*entry, "-eDP-") || strstr(*entry, "-LVDS-"))
            return true;
        if (strncmp(*entry, card->node, length) == 0 && (*entry)[length] == '-' &&
            path_read_text(state, sizeof(state), "%s/class/drm/%s/enabled", sysfs, *entry) &&
            text_equal(state, "enabled"))
            return true;
    }
    return path_read_u64(&is_console, "%s/device/boot_vga", card->folder) && is_console;
}

static int by_address(const void *a, const void *b)
{
    return strcmp(((const struct card *)a)->series.entity, ((const struct card *)b)->series.entity);
}

void cards_find(struct cards *cards, const char *sysfs, const char *const *drivers)
{
    struct name_list names;
    list(&names, sysfs, "class/drm");
    ARRAY_EACH (name, names) {
        struct card card = {.busy_percent = NAN, .job_busy_percent = NAN};
        if (!identify(&card, sysfs, *name, drivers))
            continue;
        card.folder = xformat("%s/class/drm/%s", sysfs, *name);
        card.serves_desktop = serves_desktop(&card, sysfs, &names);
        find_hwmon(&card);
        find_render_node(&card, sysfs);
        source_open(&card.power_state, "%s/device/power/runtime_status", card.folder);
        *ARRAY_PUSH(*cards) = card;
    }
    name_list_free(&names);
    ARRAY_SORT(*cards, by_address);
    ARRAY_EACH (card, *cards)
        card->index = (int)(card - cards->items);
}

void cards_free(struct cards *cards)
{
    ARRAY_EACH (card, *cards) {
        source_close(&card->power_state);
        for (size_t i = 0; i < CARD_FILE_COUNT; i++)
            source_close(&card->files[i]);
        free(card->vendor_state);
        free(card->users.items);
        free(card->folder);
        free(card->hwmon);
    }
    free(cards->items);
}

struct card *cards_find_node(const struct cards *cards, const char *node)
{
    ARRAY_EACH (card, *cards)
        if (*node && (text_equal(card->node, node) || text_equal(card->render_node, node)))
            return card;
    return NULL;
}

bool card_is_dedicated(const struct card *card)
{
    return card->is_accelerator || (!card->integrated && !card->serves_desktop);
}

bool card_check_awake(struct card *card)
{
    /* Without the file, or with "unsupported", the kernel never puts it to sleep. */
    const char *state = source_read(&card->power_state);
    card->awake = !state || text_starts_with(state, "active") || text_starts_with(state, "unsupported");
    return card->awake;
}

struct card_user *card_user(struct card *card, pid_t pid)
{
    ARRAY_EACH (user, card->users)
        if (user->pid == pid)
            return user;
    struct card_user *user = ARRAY_PUSH(card->users);
    *user = (struct card_user){pid, OWNER_UNKNOWN};
    return user;
}

void card_open_files(struct card *card, const struct card_file_name *names)
{
    for (; names->name; names++) {
        const char *folder = names->folder == IN_HWMON ? card->hwmon : card->folder;
        if (folder && !card->files[names->file].path)
            source_open(&card->files[names->file], "%s/%s", folder, names->name);
    }
}

double card_read(struct card *card, enum card_file file, double scale)
{
    uint64_t value;
    return source_read_u64(&card->files[file], &value) ? (double)value * scale : NAN;
}

double card_read_watts(struct card *card, enum card_file file)
{
    double watts = card_read(card, file, 1e-6);
    return watts > 0 ? watts : NAN;
}
