/* Intel GPUs, through the files of i915 and xe. These have no figure of use, memory or power, so those are derived. */
#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/names.h"
#include "sensors/drm/drm.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define INTEGRATED_ADDRESS "0000:00:02.0"
#define SHORTEST_RATE_SECONDS 0.05

static const struct card_file_name files[] = {
    {CARD_ENERGY, "energy1_input", IN_HWMON},
    {CARD_CHIP_ENERGY, "energy2_input", IN_HWMON},
    {CARD_POWER_LIMIT, "power1_max", IN_HWMON},
    {CARD_POWER_LIMIT, "power1_cap", IN_HWMON},
    {CARD_POWER_LIMIT, "power2_max", IN_HWMON},
    {CARD_TEMPERATURE, "temp1_input", IN_HWMON},
    {CARD_TEMPERATURE, "temp2_input", IN_HWMON},
    {CARD_IDLE_TIME, "device/tile0/gt0/gtidle/idle_residency_ms"},
    {CARD_IDLE_TIME, "gt/gt0/rc6_residency_ms"},
    {CARD_IDLE_TIME, "power/rc6_residency_ms"},
    {CARD_CLOCK, "device/tile0/gt0/freq0/act_freq"},
    {CARD_CLOCK, "gt_act_freq_mhz"},
    {0},
};

struct timed_value {
    double time, value;
};

struct intel_card {
    struct source *energy; /* It is NULL until the card's or the chip's counter has moved. */
    struct timed_value joules, idle_seconds;
    double watts;
    bool has_seen_memory;
};

static void open_card(struct card *card)
{
    struct intel_card *state = card->vendor_state = xcalloc(1, sizeof(*state));
    state->watts = NAN;
    /* A virtual machine may put a card at the same address, but only a card has a hwmon. */
    card->integrated = text_equal(card->series.entity, INTEGRATED_ADDRESS) && !card->hwmon;
}

static bool has_several_tiles(const struct card *card)
{
    return path_exists("%s/device/tile1", card->folder) ||
           (!card->integrated && path_exists("%s/gt/gt1", card->folder));
}

/* Level Zero numbers the cards by address, with the integrated one last. An item is "CARD" or "CARD.TILE". */
static void choose(struct drm *drm, const struct sensing *sensing)
{
    (void)sensing;
    const char *mask = getenv("ZE_AFFINITY_MASK");
    if (!mask || !*mask || text_equal(mask, "default"))
        return;
    struct card_choice order = {0}, choice = {0};
    bool may_number_tiles = false;
    for (int integrated = 0; integrated <= 1; integrated++)
        ARRAY_EACH (card, drm->cards)
            if (card->is_reachable && card->integrated == integrated)
                *ARRAY_PUSH(order) = card;
    /* Whether the numbers are then of cards or of tiles depends on the runtime's version, so the job's use must tell.
     */
    ARRAY_EACH (card, order)
        may_number_tiles |= has_several_tiles(*card) && !text_equal(getenv("ZE_FLAT_DEVICE_HIERARCHY"), "COMPOSITE");
    uint64_t number;
    for (const char *item = mask; item && !may_number_tiles; item = strchr(item, ',')) {
        item += *item == ',';
        if (scan_u64(&item, &number) && number < order.count)
            *ARRAY_PUSH(choice) = order.items[number];
    }
    drm_choose(drm, &choice, "ZE_AFFINITY_MASK", true);
    free((void *)order.items);
    free((void *)choice.items);
}

static void describe(const struct card *card, struct gpu_record *record)
{
    const struct intel_card *state = card->vendor_state;
    record->is_read_through_clients = true;
    record->meters_only_the_chip = state->energy == &card->files[CARD_CHIP_ENERGY];
}

static double top_clock(const struct card *card)
{
    uint64_t megahertz;
    bool known = path_read_u64(&megahertz, "%s/device/tile0/gt0/freq0/max_freq", card->folder) ||
                 path_read_u64(&megahertz, "%s/gt_max_freq_mhz", card->folder);
    return known ? (double)megahertz * 1e6 : NAN;
}

/* Returns the change per second since `last`, and renews that. Returns NAN for the first reading, after a fall, and
 * over too short a time. */
static double rate_since(struct timed_value *last, double value)
{
    struct timed_value now = {clock_monotonic(), value}, before = *last;
    if (isnan(value) || now.time - before.time < SHORTEST_RATE_SECONDS)
        return NAN;
    *last = now;
    return before.time > 0 && value >= before.value ? (value - before.value) / (now.time - before.time) : NAN;
}

static void read_energy(struct card *card, struct sensing *sensing)
{
    struct intel_card *state = card->vendor_state;
    /* The chip's energy is part of the card's, which some cards lack and some leave at 0. */
    for (enum card_file file = CARD_ENERGY; file <= CARD_CHIP_ENERGY && !state->energy; file++)
        if (card_read(card, file, 1) > 0)
            state->energy = &card->files[file];
    uint64_t microjoules;
    state->watts = NAN;
    if (!state->energy || !source_read_u64(state->energy, &microjoules))
        return;
    gpu_publish_count(&card->series, sensing, METRIC_GPU_ENERGY, microjoules, 1e-6);
    state->watts = rate_since(&state->joules, (double)microjoules * 1e-6);
}

static void read_levels(struct card *card, struct sensing *sensing, const struct gpu_users *users)
{
    struct intel_card *state = card->vendor_state;
    struct gpu_series *series = &card->series;
    /* Only root can read every client, and a machine's status has no label for a sum of some of them. */
    bool misses_clients = sensing->job->is_live_view && geteuid() != 0;
    /* Time out of the idle state is the fallback, since the GPU also stays there for a while after each kernel. */
    double busy = misses_clients ? NAN : card->busy_percent;
    if (isnan(busy)) {
        double idle = rate_since(&state->idle_seconds, card_read(card, CARD_IDLE_TIME, 1e-3));
        busy = idle > 1 ? 0 : 100 * (1 - idle);
    }
    gpu_publish(series, sensing, METRIC_GPU_UTILIZATION, busy);
    state->has_seen_memory |= users->all_bytes > 0 && !misses_clients;
    gpu_publish(series, sensing, METRIC_GPU_MEMORY, state->has_seen_memory ? users->all_bytes : NAN);
    gpu_publish(series, sensing, METRIC_GPU_POWER, state->watts);
    gpu_publish(series, sensing, METRIC_GPU_POWER_LIMIT, card_read_watts(card, CARD_POWER_LIMIT));
    gpu_publish(series, sensing, METRIC_GPU_TEMPERATURE, card_read(card, CARD_TEMPERATURE, 1e-3));
    gpu_publish(series, sensing, METRIC_GPU_CLOCK, card_read(card, CARD_CLOCK, 1e6));
}

static const struct drm_vendor intel = {
    .name = VENDOR_INTEL,
    .sensor = SENSOR_NAME_INTEL_GPU,
    .drivers = (const char *const[]){"i915", "xe", NULL},
    .files = files,
    .memory_total_file = "lmem_total_bytes",
    .open = open_card,
    .choose = choose,
    .describe = describe,
    .top_clock = top_clock,
    .read_energy = read_energy,
    .read_levels = read_levels,
};

DRM_SENSOR(intel_gpu_sensor, SENSOR_NAME_INTEL_GPU, intel, "use, memory, energy, temperature and clocks of Intel GPUs");
