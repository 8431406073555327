/* Intel GPUs, through the files of i915 and xe. These have no figure of use, memory or power, so those are derived. */
#include "base/clock.h"
#include "base/json.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/drm/drm.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define INTEGRATED_ADDRESS "0000:00:02.0"
#define SHORTEST_RATE_SECONDS 0.05

enum file {
    CARD_ENERGY,
    CHIP_ENERGY,
    IDLE_TIME,
    POWER_LIMIT,
    TEMPERATURE,
    CLOCK,
    FILE_COUNT,
};

struct mark {
    double time, value;
};

struct meters {
    struct source files[FILE_COUNT];
    struct source *energy; /* NULL until one of the two has counted. */
    struct mark joules, idle_seconds;
    double watts;
    bool has_seen_memory;
};

static void open_card(struct card *card)
{
    struct meters *meters = card->meters = xcalloc(1, sizeof(*meters));
    struct source *files = meters->files;
    card_open_hwmon(card, &files[CARD_ENERGY], "energy1_input");
    card_open_hwmon(card, &files[CHIP_ENERGY], "energy2_input");
    card_open_hwmon(card, &files[POWER_LIMIT], "power1_max");
    card_open_hwmon(card, &files[POWER_LIMIT], "power1_cap");
    card_open_hwmon(card, &files[POWER_LIMIT], "power2_max");
    card_open_hwmon(card, &files[TEMPERATURE], "temp1_input");
    card_open_hwmon(card, &files[TEMPERATURE], "temp2_input");
    card_open(card, &files[IDLE_TIME], "device/tile0/gt0/gtidle/idle_residency_ms");
    card_open(card, &files[IDLE_TIME], "gt/gt0/rc6_residency_ms");
    card_open(card, &files[IDLE_TIME], "power/rc6_residency_ms");
    card_open(card, &files[CLOCK], "device/tile0/gt0/freq0/act_freq");
    card_open(card, &files[CLOCK], "gt_act_freq_mhz");
    meters->watts = NAN;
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

static void describe(const struct card *card, json_t *record)
{
    const struct meters *meters = card->meters;
    uint64_t total;
    bool has_total = path_read_u64(&total, "%s/lmem_total_bytes", card->folder) && total;
    json_put_number(record, "memory_total_bytes", has_total ? (double)total : NAN);
    json_put(record, "is_read_through_clients", json_true());
    json_put(record, "meters_only_the_chip", json_boolean(meters->energy == &meters->files[CHIP_ENERGY]));
}

static double top_clock(const struct card *card)
{
    uint64_t megahertz;
    bool known = path_read_u64(&megahertz, "%s/device/tile0/gt0/freq0/max_freq", card->folder) ||
                 path_read_u64(&megahertz, "%s/gt_max_freq_mhz", card->folder);
    return known ? (double)megahertz * 1e6 : NAN;
}

/* Per second since the mark, which then moves. NAN at first, after a fall, and over too short a time. */
static double rate_since(struct mark *mark, double value)
{
    struct mark now = {clock_monotonic(), value}, before = *mark;
    if (isnan(value) || now.time - before.time < SHORTEST_RATE_SECONDS)
        return NAN;
    *mark = now;
    return before.time > 0 && value >= before.value ? (value - before.value) / (now.time - before.time) : NAN;
}

static void read_energy(struct card *card, struct sensing *sensing)
{
    struct meters *meters = card->meters;
    /* The chip's energy is part of the card's, which some cards lack and some leave at 0. */
    for (enum file file = CARD_ENERGY; file <= CHIP_ENERGY && !meters->energy; file++)
        if (card_read(&meters->files[file], 1) > 0)
            meters->energy = &meters->files[file];
    uint64_t microjoules;
    meters->watts = NAN;
    if (!meters->energy || !source_read_u64(meters->energy, &microjoules))
        return;
    gpu_publish_count(&card->series, sensing, METRIC_GPU_ENERGY, microjoules, 1e-6);
    meters->watts = rate_since(&meters->joules, (double)microjoules * 1e-6);
}

static void read_levels(struct card *card, struct sensing *sensing, const struct gpu_users *users)
{
    struct meters *meters = card->meters;
    struct source *files = meters->files;
    struct gpu_series *series = &card->series;
    /* Only root can read every client, and a machine's status has no label for a sum of some of them. */
    bool misses_clients = sensing->job->is_live_view && geteuid() != 0;
    /* Time out of the idle state is the fallback, since the GPU also stays there for a while after each kernel. */
    double busy = misses_clients ? NAN : card->busy_percent;
    if (isnan(busy)) {
        double idle = rate_since(&meters->idle_seconds, card_read(&files[IDLE_TIME], 1e-3));
        busy = idle > 1 ? 0 : 100 * (1 - idle);
    }
    gpu_publish(series, sensing, METRIC_GPU_UTILIZATION, busy);
    meters->has_seen_memory |= users->all_bytes > 0 && !misses_clients;
    gpu_publish(series, sensing, METRIC_GPU_MEMORY, meters->has_seen_memory ? users->all_bytes : NAN);
    gpu_publish(series, sensing, METRIC_GPU_POWER, meters->watts);
    double limit = card_read(&files[POWER_LIMIT], 1e-6);
    gpu_publish(series, sensing, METRIC_GPU_POWER_LIMIT, limit > 0 ? limit : NAN);
    gpu_publish(series, sensing, METRIC_GPU_TEMPERATURE, card_read(&files[TEMPERATURE], 1e-3));
    gpu_publish(series, sensing, METRIC_GPU_CLOCK, card_read(&files[CLOCK], 1e6));
}

static void close_card(struct card *card)
{
    struct meters *meters = card->meters;
    for (size_t i = 0; i < FILE_COUNT; i++)
        source_close(&meters->files[i]);
    free(meters);
}

static const struct drm_vendor intel = {
    .name = "Intel",
    .sensor = "intel_gpu",
    .drivers = (const char *const[]){"i915", "xe", NULL},
    .open = open_card,
    .choose = choose,
    .describe = describe,
    .top_clock = top_clock,
    .read_energy = read_energy,
    .read_levels = read_levels,
    .close = close_card,
};

static bool intel_detect(const struct sensing *sensing, struct error *err)
{
    return drm_detect(&intel, sensing, err);
}

static void *intel_open(struct sensing *sensing, struct error *err)
{
    return drm_open(&intel, sensing, err);
}

const struct sensor intel_gpu_sensor = {
    .name = "intel_gpu",
    .help = "use, memory, energy, temperature and clocks of Intel GPUs",
    .isolated = true,
    .is_rare = true,
    .detect = intel_detect,
    .open = intel_open,
    .read = drm_read,
    .tend = drm_tend,
    .close = drm_close,
};
