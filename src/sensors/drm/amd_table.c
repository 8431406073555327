#include "sensors/drm/amd_table.h"

#include "base/memory.h"

#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <unistd.h>

/* The bits are the kernel's SMU_THROTTLER_*_BIT. */
#define POWER_THROTTLERS UINT64_C(0xffff)
/* This leaves out bit 36, the hot spot's, which some Radeon firmware sets all the time. */
#define HEAT_THROTTLERS (UINT64_C(0xffffef) << 32)

/* These are the kernel's AMDGPU_METRICS_ATTR_*, and its AMDGPU_METRICS_UNIT_* for those that have one. */
enum {
    ATTRIBUTE_HOT_SPOT = 0,
    ATTRIBUTE_POWER = 3,
    ATTRIBUTE_ACTIVITY = 4,
    ATTRIBUTE_ENERGY = 7,
    UNIT_CELSIUS = 2,
    UNIT_WATTS = 3,
    LAST_ATTRIBUTE_TYPE = 7,
};

/* A layout gives each field's offset in bytes, or 0 for a field that is missing or whose unit varies. */
static const struct layout {
    uint8_t format, first_content, last_content;
    uint16_t temperature, activity, power, power_size, energy, throttlers;
    double celsius_a_step, watts_a_step;
} layouts[] = {
    {1, 1, 2, 4, 16, 22, 2, 24, 0, 1, 1},     {1, 3, 3, 4, 16, 22, 2, 24, 112, 1, 1},
    {1, 4, 4, 4, 12, 10, 2, 24, 0, 1, 1},     {1, 5, 5, 4, 12, 10, 2, 88, 0, 1, 1},
    {1, 6, 6, 4, 12, 10, 2, 16, 0, 1, 1},     {1, 7, 8, 4, 12, 10, 2, 24, 0, 1, 1},
    {2, 1, 4, 4, 0, 40, 2, 0, 0, 0.01, 1e-3}, {3, 0, 0, 4, 42, 112, 4, 0, 0, 0.01, 1e-3},
};

struct bytes {
    uint8_t data[4096];
    size_t size;
};

/* The driver fills the table with ones before the firmware's values go in. */
static bool field(const struct bytes *bytes, size_t offset, size_t size, uint64_t *value)
{
    if (!offset || offset + size > bytes->size)
        return false;
    uint64_t number = 0, ones = 0;
    for (size_t i = size; i-- > 0;) {
        number = number << 8 | bytes->data[offset + i];
        ones = ones << 8 | 0xff;
    }
    *value = number == ones ? 0 : number;
    return number != ones;
}

/* Version 1.9 lists its fields without padding. Each follows 8 bytes that give its unit, type, id and count. */
static struct layout layout_of_attributes(const struct bytes *bytes)
{
    struct layout layout = {.celsius_a_step = 1, .watts_a_step = 1};
    uint64_t left = 0, code;
    field(bytes, 4, 4, &left);
    for (size_t offset = 8; left > 0 && field(bytes, offset, 8, &code); left--) {
        uint64_t unit = code >> 24 & 0xff, type = code >> 20 & 0xf, id = code >> 10 & 0x3ff, count = code & 0x3ff;
        if (type > LAST_ATTRIBUTE_TYPE)
            break;
        /* The types are an unsigned and a signed one of each size. */
        uint16_t size = (uint16_t)(1U << type / 2), at = (uint16_t)(offset + 8);
        offset = at + size * count;
        if (count != 1)
            continue;
        if (id == ATTRIBUTE_HOT_SPOT && size == 2 && unit == UNIT_CELSIUS)
            layout.temperature = at;
        if (id == ATTRIBUTE_ACTIVITY && size == 2)
            layout.activity = at;
        if (id == ATTRIBUTE_ENERGY && size == 8)
            layout.energy = at;
        if (id == ATTRIBUTE_POWER && unit == UNIT_WATTS) {
            layout.power = at;
            layout.power_size = size;
        }
    }
    return layout;
}

static void decode(const struct bytes *bytes, const struct layout *layout, struct amd_table *table)
{
    uint64_t value;
    if (field(bytes, layout->temperature, 2, &value) && value)
        table->celsius = (double)value * layout->celsius_a_step;
    if (field(bytes, layout->activity, 2, &value) && value <= 100)
        table->busy_percent = (double)value;
    if (field(bytes, layout->power, layout->power_size, &value) && value)
        table->watts = (double)value * layout->watts_a_step;
    if (field(bytes, layout->throttlers, 8, &value)) {
        table->slowed_by_power = (value & POWER_THROTTLERS) != 0;
        table->slowed_by_heat = (value & HEAT_THROTTLERS) != 0;
    }
    field(bytes, layout->energy, 8, &table->energy_steps);
}

struct amd_table amd_table_read(const char *path)
{
    struct amd_table table = {NAN, NAN, NAN, NAN, NAN, 0};
    struct bytes bytes;
    int fd = *path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return table;
    /* The table is read in one call, since each call asks the firmware anew. */
    ssize_t size = read(fd, bytes.data, sizeof(bytes.data));
    close(fd);
    if (size < 4)
        return table;
    bytes.size = bytes.data[0] | (size_t)bytes.data[1] << 8;
    if (bytes.size > (size_t)size)
        return table;
    if (bytes.data[2] == 1 && bytes.data[3] == 9) {
        struct layout listed = layout_of_attributes(&bytes);
        decode(&bytes, &listed, &table);
    }
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++)
        if (bytes.data[2] == layout->format && bytes.data[3] >= layout->first_content &&
            bytes.data[3] <= layout->last_content)
            decode(&bytes, layout, &table);
    return table;
}
