/* The fields that a log's columns can hold, and the names and units under which people save them. */
#pragma once

#include <stdbool.h>

enum log_field {
    /* These place a row. */
    LOG_TIME,
    LOG_DATE,
    LOG_INDEX,
    LOG_UUID,
    LOG_BUS_ID,
    LOG_NAME,
    LOG_HOST,
    /* These are its readings. */
    LOG_UTILIZATION,
    LOG_MEMORY_ACTIVITY,
    LOG_ENCODER,
    LOG_DECODER,
    LOG_MEMORY_USED,
    LOG_MEMORY_FREE,
    LOG_MEMORY_TOTAL,
    LOG_POWER,
    LOG_POWER_LIMIT,
    LOG_DEFAULT_POWER_LIMIT,
    LOG_TEMPERATURE,
    LOG_CLOCK,
    LOG_MEMORY_CLOCK,
    LOG_TOP_CLOCK,
    LOG_POWER_THROTTLED,
    LOG_THERMAL_THROTTLED,
    LOG_HARDWARE_THROTTLED,
    LOG_THROTTLE_MASK,
    LOG_SM_ACTIVITY,
    LOG_SM_OCCUPANCY,
    LOG_TENSOR_ACTIVITY,
    LOG_BANDWIDTH,
    LOG_PCIE_SENT,
    LOG_PCIE_RECEIVED,
    LOG_NVLINK_SENT,
    LOG_NVLINK_RECEIVED,
    /* These count from when the driver was loaded. */
    LOG_ENERGY,
    LOG_CORRECTED_ERRORS,
    LOG_UNCORRECTED_ERRORS,
    /* These describe the machine of which the GPU is a part. */
    LOG_CPU_USE,
    LOG_CPU_CLOCK,
    LOG_SYSTEM_MEMORY,
    LOG_SYSTEM_MEMORY_TOTAL,
    LOG_SWAP,
    LOG_CPU_POWER,
    LOG_DRAM_POWER,
    LOG_MODULE_POWER,
    LOG_BOARD_POWER,
    LOG_FIELD_COUNT,
    LOG_UNUSED, /* The column is known, but of no use in a report. */
    LOG_UNKNOWN,
};
#define LOG_FIRST_READING LOG_UTILIZATION

static inline bool log_is_reading(enum log_field field)
{
    return field >= LOG_FIRST_READING && field < LOG_FIELD_COUNT;
}

/* Returns whether the reading describes the GPU, and not what it does. */
static inline bool log_is_rating(enum log_field field)
{
    return field == LOG_MEMORY_TOTAL || field == LOG_POWER_LIMIT || field == LOG_DEFAULT_POWER_LIMIT ||
           field == LOG_TOP_CLOCK;
}

enum dimension {
    DIMENSION_TEXT,
    DIMENSION_TIME,
    DIMENSION_PERCENT,
    DIMENSION_BYTES,
    DIMENSION_POWER,
    DIMENSION_TEMPERATURE,
    DIMENSION_FREQUENCY,
    DIMENSION_AMOUNT, /* This is a count or a rate. Its column must have a unit. */
    DIMENSION_SWITCH,
    DIMENSION_MASK,
};

struct log_unit {
    const char *name;
    enum dimension dimension;
    double scale, offset; /* These convert a value to the unit of its metric. */
};

struct log_column {
    enum log_field field;
    enum dimension dimension;
    const struct log_unit *unit; /* It is NULL unless the name has a unit. */
    int rank;                    /* Of several columns with one field, the lowest counts. */
    int gpu;                     /* This is the number in a name such as gpu1_power, or -1. */
    bool names_gpus;             /* The name has a word for a GPU, or is nvidia-smi's. */
    bool is_repeated;            /* The same GPU has another column of this name. */
    char name[64];
};

/* dmon's "mem" is the memory's activity. Anywhere else that name could mean several things. */
struct log_column log_column_named(const char *name, bool is_dmon);
/* Returns whether an unknown name may well be that of a reading that the report would use. */
bool log_name_suggests_a_reading(const char *name);
const struct log_unit *log_unit_named(const char *name);
/* Returns the unit in which nvidia-smi writes this dimension, or NULL. */
const struct log_unit *log_usual_unit(enum dimension dimension);
