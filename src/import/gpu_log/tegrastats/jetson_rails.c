#include "import/gpu_log/tegrastats/jetson_rails.h"

#include <string.h>

#define NAMED(name) [RAIL_##name] = {#name, sizeof(#name) - 1}
#define BIT(name) (1U << RAIL_##name)
#define ALONE(name) BIT(name), "tegrastats/" #name

enum {
    RAIL_VDD_IN,
    RAIL_POM_5V_IN,
    RAIL_VIN,
    RAIL_VDD_GPU,
    RAIL_VDD_SYS_GPU,
    RAIL_POM_5V_GPU,
    RAIL_GPU,
    RAIL_VDD_CPU,
    RAIL_VDD_SYS_CPU,
    RAIL_POM_5V_CPU,
    RAIL_CPU,
    RAIL_VDD_DDR,
    RAIL_VDD_SYS_DDR,
    RAIL_VDDRQ,
    RAIL_SOC,
    RAIL_CV,
    RAIL_SYS5V,
    RAIL_VDD_GPU_SOC,
    RAIL_VDD_CPU_CV,
    RAIL_VDD_CPU_SOC_MSS,
    RAIL_VIN_SYS_5V0,
    RAIL_COUNT,
};
_Static_assert(RAIL_COUNT <= JETSON_MOST_RAILS, "each rail needs a bit");

static const struct {
    const char *text;
    size_t length;
} names[] = {
    NAMED(VDD_IN),      NAMED(POM_5V_IN), NAMED(VIN),         NAMED(VDD_GPU),     NAMED(VDD_SYS_GPU),
    NAMED(POM_5V_GPU),  NAMED(GPU),       NAMED(VDD_CPU),     NAMED(VDD_SYS_CPU), NAMED(POM_5V_CPU),
    NAMED(CPU),         NAMED(VDD_DDR),   NAMED(VDD_SYS_DDR), NAMED(VDDRQ),       NAMED(SOC),
    NAMED(CV),          NAMED(SYS5V),     NAMED(VDD_GPU_SOC), NAMED(VDD_CPU_CV),  NAMED(VDD_CPU_SOC_MSS),
    NAMED(VIN_SYS_5V0),
};

/* The first sum whose rails are all there gives the field. A rail that feeds several parts, such as VDD_GPU_SOC or
 * VDD_CPU_GPU_CV, is the power of none of them. */
static const struct {
    enum log_field field;
    uint32_t rails;
    const char *meter;
} sums[] = {
    {LOG_POWER, ALONE(VDD_GPU)},
    {LOG_POWER, ALONE(VDD_SYS_GPU)},
    {LOG_POWER, ALONE(POM_5V_GPU)},
    {LOG_POWER, ALONE(GPU)},
    {LOG_CPU_POWER, ALONE(VDD_CPU)},
    {LOG_CPU_POWER, ALONE(VDD_SYS_CPU)},
    {LOG_CPU_POWER, ALONE(POM_5V_CPU)},
    {LOG_CPU_POWER, ALONE(CPU)},
    {LOG_DRAM_POWER, ALONE(VDD_DDR)},
    {LOG_DRAM_POWER, ALONE(VDD_SYS_DDR)},
    {LOG_DRAM_POWER, ALONE(VDDRQ)},
    /* These are the module's input, and so include its other rails. */
    {LOG_MODULE_POWER, ALONE(VDD_IN)},
    {LOG_MODULE_POWER, ALONE(POM_5V_IN)},
    /* The AGX modules have no meter there. Orin's VDDQ_VDD2_1V8AO is a part of VIN_SYS_5V0. */
    {LOG_MODULE_POWER, BIT(GPU) | BIT(CPU) | BIT(SOC) | BIT(CV) | BIT(VDDRQ) | BIT(SYS5V),
     "tegrastats/GPU+CPU+SOC+CV+VDDRQ+SYS5V"},
    {LOG_MODULE_POWER, BIT(VDD_GPU_SOC) | BIT(VDD_CPU_CV) | BIT(VIN_SYS_5V0),
     "tegrastats/VDD_GPU_SOC+VDD_CPU_CV+VIN_SYS_5V0"},
    {LOG_MODULE_POWER, BIT(VDD_GPU) | BIT(VDD_CPU_SOC_MSS) | BIT(VIN_SYS_5V0),
     "tegrastats/VDD_GPU+VDD_CPU_SOC_MSS+VIN_SYS_5V0"},
    /* Thor's developer kit has this one before the carrier board. */
    {LOG_BOARD_POWER, ALONE(VIN)},
};

int jetson_rail_named(const char *name, size_t length)
{
    for (int rail = 0; rail < RAIL_COUNT; rail++)
        if (names[rail].length == length && memcmp(names[rail].text, name, length) == 0)
            return rail;
    return -1;
}

bool jetson_rails_apply(const struct jetson_rails *rails, struct log_rows *rows, struct log_row *row)
{
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        enum log_field field = sums[i].field;
        if ((rails->found & sums[i].rails) != sums[i].rails || !isnan(log_row_value(row, field)))
            continue;
        if (rows->meters[field] && rows->meters[field] != sums[i].meter)
            return false;
        double watts = 0;
        for (uint32_t rest = sums[i].rails; rest; rest &= rest - 1)
            watts += rails->watts[__builtin_ctz(rest)];
        rows->meters[field] = sums[i].meter;
        log_row_set(row, field, watts);
    }
    return true;
}
