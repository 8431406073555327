/* A GPU as /sys/class/drm shows it. Of the functions here, only card_read and card_read_watts can wake it. */
#pragma once

#include "base/memory.h"
#include "sensors/gpu_readings.h"
#include "sensors/source.h"

#define CARD_NAME_SIZE 32

/* These files are read at each sample. A card has only those that its vendor lists and its driver offers. */
enum card_file {
    CARD_BUSY,
    CARD_IDLE_TIME,
    CARD_MEMORY_BUSY,
    CARD_MEMORY,
    CARD_SYSTEM_MEMORY,
    CARD_ENERGY,
    CARD_CHIP_ENERGY,
    CARD_AVERAGE_POWER,
    CARD_POWER,
    CARD_POWER_LIMIT,
    CARD_TEMPERATURE,
    CARD_CLOCK,
    CARD_MEMORY_CLOCK,
    CARD_FILE_COUNT,
};

struct card_file_name {
    enum card_file file;
    const char *name;
    enum {
        IN_CARD_FOLDER,
        IN_HWMON
    } folder;
};

struct card_user {
    pid_t pid;
    enum owner owner;
    int rank;
    double bytes;
};

struct card {
    char *folder, *hwmon;     /* `hwmon` is NULL if the card has none. */
    struct gpu_series series; /* Its entity is the PCI address. */
    char driver[CARD_NAME_SIZE], pci_id[CARD_NAME_SIZE];
    char node[CARD_NAME_SIZE], render_node[CARD_NAME_SIZE]; /* These are names in /dev/dri. */
    int index;                                              /* A vendor's cards are numbered by PCI address. */
    bool is_accelerator;                                    /* Its PCI class says so. */
    bool serves_desktop;                                    /* It drives a screen, or is a laptop's. */
    bool is_reachable;                                      /* Containers and schedulers withhold the device files. */
    bool integrated;

    bool visible;
    const char *hidden_by; /* It names the variable that hides the card, or is NULL. */
    struct source power_state;
    bool awake, described_awake;
    struct source files[CARD_FILE_COUNT];
    void *vendor_state; /* The vendor allocates this, and cards_free frees it. */

    /* clients_read renews these. */
    ARRAY(struct card_user) users;
    double busy_percent, job_busy_percent, other_busy_percent; /* They are NAN until a client shows engine time. */
};

struct cards {
    struct card *items;
    size_t count, capacity;
};

/* `drivers` ends with NULL. */
bool cards_exist(const char *sysfs, const char *const *drivers);
void cards_find(struct cards *cards, const char *sysfs, const char *const *drivers);
void cards_free(struct cards *cards);
/* Returns the card that has a device file of this name, or NULL. */
struct card *cards_find_node(const struct cards *cards, const char *node);

/* Returns whether the card is there to compute, so that a job which leaves it idle wastes it. */
bool card_is_dedicated(const struct card *card);
/* Updates `awake`, and returns it. */
bool card_check_awake(struct card *card);
/* Returns the card's entry for a process, and adds one if there is none. */
struct card_user *card_user(struct card *card, pid_t pid);

/* `names` ends with a NULL name. Of several names for one file, the first that exists wins. */
void card_open_files(struct card *card, const struct card_file_name *names);
/* Returns the file's number times `scale`, or NAN if the card lacks the file or does not answer, as during a reset. */
double card_read(struct card *card, enum card_file file, double scale);
/* Returns a power or its limit in watts. Drivers write 0 for one that they do not know, which gives NAN. */
double card_read_watts(struct card *card, enum card_file file);
