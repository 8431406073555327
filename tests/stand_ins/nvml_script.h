/* The stand-in answers from the file that STAND_IN_NVML names, read again at each call. Lines are KEY=VALUE.
 * "2.KEY" overrides KEY for GPU 2, and "2/5.KEY" for its MIG slice in slot 5. The keys are in the calls to setting()
 * and number(). "fail.FUNCTION" (or "fail", for every device function) makes a function return a status, "hang" or
 * "crash". Without an "energy" key, the counter integrates "power". */
#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <stdbool.h>

#define MAX_GPUS 64
#define MIB (1024ULL * 1024)

struct nvmlDevice_st {
    char key[16];
    int index, slot;
    nvmlDevice_t card; /* A MIG slice has this. */
    double millijoules, last_time;
};

#pragma GCC visibility push(hidden)
const char *setting(nvmlDevice_t device, const char *key, const char *fallback);
double number(nvmlDevice_t device, const char *key, double fallback);
nvmlReturn_t text(nvmlDevice_t device, const char *key, const char *fallback, char *out, unsigned size);
/* Returns item `index` of a value such as "a,b,c", with what follows it, or NULL. */
const char *list_item(nvmlDevice_t device, const char *key, unsigned index);
bool is_sliced(nvmlDevice_t device);
double monotonic(void);
nvmlReturn_t enter(nvmlDevice_t device, const char *function);
#pragma GCC visibility pop

#define ENTER(device)                                    \
    do {                                                 \
        nvmlReturn_t status = enter((device), __func__); \
        if (status != NVML_SUCCESS)                      \
            return status;                               \
    } while (0)
