/* AMD GPUs, through the files of amdgpu. */
#include "base/scan.h"
#include "base/shell.h"
#include "base/text.h"
#include "model/names.h"
#include "sensors/drm/amd_table.h"
#include "sensors/drm/drm.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MI300A "1002:74A0"
#define MI250S " 1002:7408 1002:740C "
/* An idle die is assumed to draw about a sixth of what a busy one does. */
#define IDLE_DIE_PERCENT 20

static const struct card_file_name files[] = {
    {CARD_BUSY, "device/gpu_busy_percent"},
    {CARD_MEMORY_BUSY, "device/mem_busy_percent"},
    {CARD_MEMORY, "device/mem_info_vram_used"},
    {CARD_SYSTEM_MEMORY, "device/mem_info_gtt_used"},
    {CARD_AVERAGE_POWER, "power1_average", IN_HWMON},
    {CARD_POWER, "power1_input", IN_HWMON},
    {CARD_POWER_LIMIT, "power1_cap", IN_HWMON},
    /* The first measures the edge of the chip. An MI300 has only the second, its hot spot. */
    {CARD_TEMPERATURE, "temp1_input", IN_HWMON},
    {CARD_TEMPERATURE, "temp2_input", IN_HWMON},
    {CARD_CLOCK, "freq1_input", IN_HWMON},
    {CARD_MEMORY_CLOCK, "freq2_input", IN_HWMON},
    {0},
};

struct amd_card {
    char table_path[PATH_MAX]; /* It is empty if the driver has no table. */
    struct amd_table table;    /* Each reading of energy renews it. */
    uint64_t last_steps, wrapped_steps;
    char uuid[CARD_NAME_SIZE];

    /* An MI250 is two GPUs with one meter. The first die reports the power and energy of both, and the second none. */
    struct card *other_die;
    double die_share, die_steps; /* These are this die's parts of the power at present and of the energy so far. */
};

static void open_card(struct card *card)
{
    struct amd_card *state = card->vendor_state = xcalloc(1, sizeof(*state));
    if (path_exists("%s/device/gpu_metrics", card->folder))
        snprintf(state->table_path, sizeof(state->table_path), "%s/device/gpu_metrics", card->folder);
    state->table = amd_table_read("");
    state->die_share = NAN;
    char id[CARD_NAME_SIZE];
    if (path_read_text(id, sizeof(id), "%s/device/unique_id", card->folder) && id[strspn(id, "0")])
        snprintf(state->uuid, sizeof(state->uuid), "GPU-%s", id);
    /* The driver shows no memory clock for an APU, except for the MI300A. */
    card->integrated =
        (card->files[CARD_CLOCK].path && !card->files[CARD_MEMORY_CLOCK].path) || text_equal(card->pci_id, MI300A);
}

static struct card *card_named_by(const struct card_choice *among, const char *item)
{
    uint64_t number;
    struct card *found = NULL;
    if (!text_starts_with(item, "GPU-"))
        return scan_u64(&item, &number) && !*item && number < among->count ? among->items[number] : NULL;
    ARRAY_EACH (card, *among) {
        if (strncasecmp(((struct amd_card *)(*card)->vendor_state)->uuid, item, strlen(item)) != 0)
            continue;
        if (found && found != *card)
            return NULL;
        found = *card;
    }
    return found;
}

/* The list ends at its first bad item. */
static void apply_device_list(struct drm *drm, struct card_choice *choice, const char *variable, bool claims)
{
    const char *list = getenv(variable);
    if (!list)
        return;
    struct card_choice left = {0};
    char *copy = xstrdup(list), *rest = copy;
    struct card *card;
    for (char *item; (item = strsep(&rest, ",")) && (card = card_named_by(choice, text_trim(item)));)
        *ARRAY_PUSH(left) = card;
    free(copy);
    free((void *)choice->items);
    *choice = left;
    drm_choose(drm, choice, variable, claims);
}

/* The dies of a module follow each other on the bus. */
static void pair_dies(struct cards *cards)
{
    for (struct card *first = cards->items; first + 1 < cards->items + cards->count; first++) {
        struct amd_card *state = first->vendor_state;
        if (state->other_die || !word_is_in(first->pci_id, MI250S) || !text_equal(first->pci_id, first[1].pci_id))
            continue;
        state->other_die = first + 1;
        ((struct amd_card *)first[1].vendor_state)->other_die = first;
    }
}

/* HIP numbers what the ROCm runtime leaves it. It also heeds CUDA's variable, which may be meant for another card. */
static void choose(struct drm *drm, const struct sensing *sensing)
{
    struct card_choice choice = {0};
    pair_dies(&drm->cards);
    kfd_open(&drm->kfd, &drm->cards, sensing);
    ARRAY_EACH (node, drm->kfd.nodes)
        *ARRAY_PUSH(choice) = node->card;
    ARRAY_EACH (card, drm->cards)
        if (!drm->kfd.nodes.count && card->is_reachable)
            *ARRAY_PUSH(choice) = card;
    apply_device_list(drm, &choice, "ROCR_VISIBLE_DEVICES", true);
    const char *hip = getenv("HIP_VISIBLE_DEVICES");
    bool has_hip = hip && *hip;
    apply_device_list(drm, &choice, has_hip ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", has_hip);
    free((void *)choice.items);
}

static void describe(const struct card *card, struct gpu_record *record)
{
    const struct amd_card *state = card->vendor_state;
    char name[96];
    if (path_read_text(name, sizeof(name), "%s/device/product_name", card->folder) && *text_trim(name))
        text_set(&record->name, text_trim(name));
    if (state->uuid[0])
        text_set(&record->uuid, state->uuid);
    /* The energy counter stands still on some cards, and has another unit on others. */
    record->energy_counter_is_unproven = true;
    if (state->other_die)
        record->shares_its_meter = true;
}

/* Each row of the file looks like "1: 2660Mhz *". */
static double top_clock(const struct card *card)
{
    char levels[1024];
    double top = NAN;
    uint64_t megahertz;
    path_read_text(levels, sizeof(levels), "%s/device/pp_dpm_sclk", card->folder);
    for (const char *cursor = levels; (cursor = strchr(cursor, ':'));) {
        cursor++;
        if (scan_u64(&cursor, &megahertz))
            top = fmax(top, (double)megahertz * 1e6);
    }
    return top;
}

static double percentage(double value)
{
    return value <= 100 ? value : NAN;
}

static double either(double preferred, double other)
{
    return isnan(preferred) ? other : preferred;
}

static double busy_percent(struct card *card)
{
    const struct amd_card *state = card->vendor_state;
    return either(percentage(card_read(card, CARD_BUSY, 1)), state->table.busy_percent);
}

/* The second die of an MI250 reads 0 W. */
static double watts_of(struct card *card)
{
    const struct amd_card *state = card->vendor_state;
    double watts = card_read_watts(card, CARD_AVERAGE_POWER);
    return isnan(watts) ? either(card_read_watts(card, CARD_POWER), state->table.watts) : watts;
}

/* Divides the module's power by how busy the two dies are. Returns the other die's energy counter. */
static uint64_t read_other_die(struct card *card, struct card *other)
{
    struct amd_card *state = card->vendor_state, *other_state = other->vendor_state;
    bool is_awake = card_check_awake(other);
    other_state->table = amd_table_read(is_awake ? other_state->table_path : "");
    double own_weight = IDLE_DIE_PERCENT + busy_percent(card);
    double other_weight = IDLE_DIE_PERCENT + (is_awake ? busy_percent(other) : 0);
    state->die_share = either(own_weight / (own_weight + other_weight), 0.5);
    return other_state->table.energy_steps;
}

static void read_energy(struct card *card, struct sensing *sensing)
{
    struct amd_card *state = card->vendor_state;
    struct card *other = state->other_die;
    state->table = amd_table_read(state->table_path);
    uint64_t steps = state->table.energy_steps + (other ? read_other_die(card, other) : 0);
    if (!steps || card->integrated)
        return;
    uint64_t before = state->wrapped_steps + state->last_steps;
    /* Older firmware fills only 32 of the bits. */
    if (steps < state->last_steps && state->last_steps >> 31 == 1)
        state->wrapped_steps += UINT64_C(1) << 32;
    state->last_steps = steps;
    steps += state->wrapped_steps;
    if (other) {
        state->die_steps += before && steps > before ? (double)(steps - before) * state->die_share : 0;
        steps = (uint64_t)state->die_steps;
    }
    gpu_publish_count(&card->series, sensing, METRIC_GPU_ENERGY, steps, AMD_JOULES_A_STEP);
}

static void read_levels(struct card *card, struct sensing *sensing, const struct gpu_users *users)
{
    (void)users;
    struct amd_card *state = card->vendor_state;
    const struct amd_table *table = &state->table;
    struct card *other = state->other_die;
    double watts = watts_of(card);
    if (other)
        watts = either(watts, other->awake ? watts_of(other) : NAN) * state->die_share;
    const struct {
        enum metric_id metric;
        double value;
    } levels[] = {
        {METRIC_GPU_UTILIZATION, busy_percent(card)},
        {METRIC_GPU_MEMORY_ACTIVITY, percentage(card_read(card, CARD_MEMORY_BUSY, 1))},
        {METRIC_GPU_MEMORY, card_read(card, CARD_MEMORY, 1)},
        {METRIC_GPU_SYSTEM_MEMORY, card_read(card, CARD_SYSTEM_MEMORY, 1)},
        /* An APU's power includes its CPU, which has a meter of its own. */
        {card->integrated ? METRIC_GPU_MODULE_POWER : METRIC_GPU_POWER, watts},
        /* The limit of an MI250 is that of both dies. */
        {METRIC_GPU_POWER_LIMIT, card->integrated || other ? NAN : card_read_watts(card, CARD_POWER_LIMIT)},
        {METRIC_GPU_TEMPERATURE, either(card_read(card, CARD_TEMPERATURE, 1e-3), table->celsius)},
        {METRIC_GPU_CLOCK, card_read(card, CARD_CLOCK, 1)},
        {METRIC_GPU_MEMORY_CLOCK, card_read(card, CARD_MEMORY_CLOCK, 1)},
        {METRIC_GPU_POWER_THROTTLED, table->slowed_by_power},
        {METRIC_GPU_THERMAL_THROTTLED, table->slowed_by_heat},
    };
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        gpu_publish(&card->series, sensing, levels[i].metric, levels[i].value);
}

static const struct drm_vendor amd = {
    .name = VENDOR_AMD,
    .sensor = SENSOR_NAME_AMD_GPU,
    .drivers = (const char *const[]){"amdgpu", NULL},
    .files = files,
    .memory_total_file = "device/mem_info_vram_total",
    .open = open_card,
    .choose = choose,
    .describe = describe,
    .top_clock = top_clock,
    .read_energy = read_energy,
    .read_levels = read_levels,
};

DRM_SENSOR(amd_gpu_sensor, SENSOR_NAME_AMD_GPU, amd, "use, memory, power, energy, temperature and clocks of AMD GPUs");
