#include "sensors/drm/drm.h"

#include "base/text.h"
#include "model/records.h"
#include "sensors/drm/clients.h"

#include <errno.h>
#include <math.h>

/* Both vendors have energy registers of 32 bits, which can wrap within minutes. */
#define ENERGY_PERIOD_SECONDS 30.0

static void explain_absence(const struct drm_vendor *vendor, struct error *err)
{
    error_set(err, "this machine shows no %s GPU", vendor->name);
    error_advise(err, ENOENT, NULL);
}

bool drm_detect(const struct drm_vendor *vendor, const struct sensing *sensing, struct error *err)
{
    if (cards_exist(sensing->sysfs, vendor->drivers))
        return true;
    explain_absence(vendor, err);
    return false;
}

static double default_power_limit(const struct card *card)
{
    uint64_t microwatts = 0;
    if (card->hwmon && !path_read_u64(&microwatts, "%s/power1_cap_default", card->hwmon))
        path_read_u64(&microwatts, "%s/power1_rated_max", card->hwmon);
    return microwatts ? (double)microwatts * 1e-6 : NAN;
}

static void describe(const struct drm *drm, struct card *card, struct sensing *sensing)
{
    card->described_awake = sensing->moment == MOMENT_TICK && card->awake;
    struct gpu_record *record = RECORD_PUT(&sensing->readings->records, gpu, card->series.entity);
    record->index = integer_of(card->index);
    text_setf(&record->name, "%s %sGPU %s", drm->vendor->name, card->integrated ? "integrated " : "", card->pci_id);
    text_set(&record->sensor, drm->vendor->sensor);
    text_set(&record->vendor, drm->vendor->name);
    text_set(&record->pci_bus_id, card->series.entity);
    record->integrated = card->integrated;
    record->shares_system_memory = answer_of(card->integrated);
    record->dedicated = answer_of(card_is_dedicated(card));
    record->visible = card->visible;
    if (!card->visible && card->hidden_by)
        text_set(&record->hidden_by, card->hidden_by);
    record->top_clock_hertz = card->described_awake ? drm->vendor->top_clock(card) : NAN;
    record->default_power_limit_watts = card->described_awake ? default_power_limit(card) : NAN;
    uint64_t total;
    bool has_total = path_read_u64(&total, "%s/%s", card->folder, drm->vendor->memory_total_file) && total;
    record->memory_total_bytes = has_total ? (double)total : NAN;
    drm->vendor->describe(card, record);
    record->uuid_unknown = !record->uuid;
}

static void record_driver(const struct card *card, struct sensing *sensing)
{
    /* Only a driver from outside the kernel's tree has a version of its own. */
    char version[64];
    bool has_version = path_read_text(version, sizeof(version), "%s/module/%s/version", sensing->sysfs, card->driver);
    text_set(&RECORD_PUT(&sensing->readings->records, driver, card->driver)->version, has_version ? version : NULL);
}

void drm_choose(struct drm *drm, const struct card_choice *choice, const char *variable, bool claims)
{
    ARRAY_EACH (card, drm->cards) {
        bool is_chosen = false;
        ARRAY_EACH (chosen, *choice)
            is_chosen |= *chosen == card;
        card->visible = is_chosen && (claims || card->visible);
        if (!is_chosen && !card->hidden_by)
            card->hidden_by = variable;
    }
}

void *drm_open(const struct drm_vendor *vendor, struct sensing *sensing, struct error *err)
{
    struct drm drm = {vendor};
    cards_find(&drm.cards, sensing->sysfs, vendor->drivers);
    if (!drm.cards.count) {
        explain_absence(vendor, err);
        return NULL;
    }
    ARRAY_EACH (card, drm.cards) {
        card_open_files(card, vendor->files);
        vendor->open(card);
        /* Any other card is listed once the job is seen on it. */
        card->visible = (card_check_awake(card) || sensing->job->is_live_view) && card->is_reachable &&
                        (card_is_dedicated(card) || sensing->job->kind == JOB_MACHINE);
        card->hidden_by = card->is_reachable ? NULL : "its device file's permissions";
        record_driver(card, sensing);
    }
    vendor->choose(&drm, sensing);
    ARRAY_EACH (card, drm.cards)
        describe(&drm, card, sensing);
    return xmemdup(&drm, sizeof(drm));
}

static void read_energy(struct drm *drm, struct sensing *sensing)
{
    ARRAY_EACH (card, drm->cards)
        if (card_check_awake(card) && (card->visible || (sensing->moment == MOMENT_BASELINE && card->is_reachable)))
            drm->vendor->read_energy(card, sensing);
    drm->energy_due = sensing->now + ENERGY_PERIOD_SECONDS;
}

static void read_card(struct drm *drm, struct card *card, struct sensing *sensing)
{
    struct gpu_users users = {0};
    ARRAY_EACH (user, card->users)
        gpu_users_add(&users, user->pid, user->owner, user->rank, user->bytes);
    bool is_new = !card->visible && users.counts[OWNER_JOB] > 0;
    card->visible |= is_new;
    if (!card->visible)
        return;
    card_check_awake(card);
    if (is_new || (card->awake && !card->described_awake))
        describe(drm, card, sensing);
    gpu_publish_users(&card->series, sensing, &users);
    gpu_publish(&card->series, sensing, METRIC_GPU_JOB_UTILIZATION, card->job_busy_percent);
    /* ROCm's work has no engine time, so beside a process of ROCm the others' is not known. */
    if (!isnan(card->job_busy_percent) && (card->other_busy_percent > 0 || !drm->kfd.nodes.count))
        gpu_publish(&card->series, sensing, METRIC_GPU_OTHER_UTILIZATION, card->other_busy_percent);
    gpu_publish(&card->series, sensing, METRIC_GPU_ASLEEP, !card->awake);
    if (card->awake)
        drm->vendor->read_levels(card, sensing, &users);
    else
        gpu_publish(&card->series, sensing, METRIC_GPU_UTILIZATION, 0);
}

void drm_read(void *state, struct sensing *sensing)
{
    struct drm *drm = state;
    read_energy(drm, sensing);
    /* Levels from before or after the job say nothing about it, and asking would delay it. */
    if (sensing->moment != MOMENT_TICK)
        return;
    holders_update(&drm->holders, &drm->cards, sensing);
    ARRAY_EACH (card, drm->cards)
        clients_read(card, &drm->holders, &drm->cards, sensing);
    kfd_add_users(&drm->kfd, &drm->cards, sensing);
    ARRAY_EACH (card, drm->cards)
        read_card(drm, card, sensing);
}

double drm_poll(void *state, struct sensing *sensing)
{
    struct drm *drm = state;
    if (sensing->now >= drm->energy_due)
        read_energy(drm, sensing);
    return drm->energy_due;
}

void drm_close(void *state)
{
    struct drm *drm = state;
    cards_free(&drm->cards);
    holders_free(&drm->holders);
    free(drm->kfd.nodes.items);
    free(drm);
}
