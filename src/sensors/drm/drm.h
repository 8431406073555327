/* The sensor that the vendors with a kernel driver share. Each supplies only how its cards are read and numbered. */
#pragma once

#include "sensors/drm/holders.h"
#include "sensors/drm/kfd.h"

struct drm;

struct drm_vendor {
    const char *name, *sensor;
    const char *const *drivers;
    const struct card_file_name *files;
    const char *memory_total_file; /* This name is relative to the card's folder. */

    /* These three must not wake the card. The first sets `vendor_state` and `integrated`. */
    void (*open)(struct card *card);
    /* Applies the variables that choose among the cards, through drm_choose. */
    void (*choose)(struct drm *drm, const struct sensing *sensing);
    void (*describe)(const struct card *card, struct gpu_record *record);
    /* The next three are called only while the card is awake. */
    double (*top_clock)(const struct card *card);
    void (*read_energy)(struct card *card, struct sensing *sensing);
    void (*read_levels)(struct card *card, struct sensing *sensing, const struct gpu_users *users);
};

struct drm {
    const struct drm_vendor *vendor;
    struct cards cards;
    struct holders holders;
    struct kfd kfd; /* Only AMD's cards fill it. */
    double energy_due;
};

struct card_choice {
    struct card **items;
    size_t count, capacity;
};

/* Hides the cards that `variable` leaves out. With `claims`, those that it names are the job's even if they serve the
 * desktop or sleep. */
void drm_choose(struct drm *drm, const struct card_choice *choice, const char *variable, bool claims);

bool drm_detect(const struct drm_vendor *vendor, const struct sensing *sensing, struct error *err);
void *drm_open(const struct drm_vendor *vendor, struct sensing *sensing, struct error *err);
void drm_read(void *state, struct sensing *sensing);
double drm_poll(void *state, struct sensing *sensing);
void drm_close(void *state);

/* Defines the sensor `variable` for a struct drm_vendor. */
#define DRM_SENSOR(variable, sensor_name, vendor, help_text)                   \
    static bool detect_cards(const struct sensing *sensing, struct error *err) \
    {                                                                          \
        return drm_detect(&(vendor), sensing, err);                            \
    }                                                                          \
    static void *open_cards(struct sensing *sensing, struct error *err)        \
    {                                                                          \
        return drm_open(&(vendor), sensing, err);                              \
    }                                                                          \
    const struct sensor variable = {                                           \
        .name = (sensor_name),                                                 \
        .help = (help_text),                                                   \
        .isolated = true,                                                      \
        .is_rare = true,                                                       \
        .detect = detect_cards,                                                \
        .open = open_cards,                                                    \
        .read = drm_read,                                                      \
        .poll_between_samples = drm_poll,                                      \
        .close = drm_close,                                                    \
    }
