#include "nvml_script.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static _Thread_local char script[1 << 16] = "\n";

static void read_script(void)
{
    const char *path = getenv("STAND_IN_NVML");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    ssize_t size = read(fd, script + 1, sizeof(script) - 2);
    script[1 + (size > 0 ? size : 0)] = '\0';
    close(fd);
}

const char *setting(nvmlDevice_t device, const char *key, const char *fallback)
{
    char wanted[96];
    snprintf(wanted, sizeof(wanted), "\n%s%s%s=", device ? device->key : "", device ? "." : "", key);
    const char *found = strstr(script, wanted);
    if (found)
        return found + strlen(wanted);
    return device ? setting(device->card, key, fallback) : fallback;
}

double number(nvmlDevice_t device, const char *key, double fallback)
{
    const char *text = setting(device, key, NULL);
    return text ? strtod(text, NULL) : fallback;
}

nvmlReturn_t text(nvmlDevice_t device, const char *key, const char *fallback, char *out, unsigned size)
{
    const char *value = setting(device, key, fallback);
    snprintf(out, size, "%.*s", (int)strcspn(value, "\n"), value);
    return NVML_SUCCESS;
}

const char *list_item(nvmlDevice_t device, const char *key, unsigned index)
{
    const char *item = setting(device, key, NULL);
    for (; item && index > 0; index--) {
        item += strcspn(item, ",\n");
        item = *item == ',' ? item + 1 : NULL;
    }
    return item && *item != '\n' ? item : NULL;
}

bool is_sliced(nvmlDevice_t device)
{
    return !device->card && setting(device, "mig_slots", NULL);
}

double monotonic(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
}

nvmlReturn_t enter(nvmlDevice_t device, const char *function)
{
    char key[96];
    read_script();
    snprintf(key, sizeof(key), "fail.%s", function);
    const char *failure = setting(device, key, device ? setting(device, "fail", "0") : "0");
    while (strncmp(failure, "hang", 4) == 0)
        pause();
    if (strncmp(failure, "crash", 5) == 0)
        abort();
    snprintf(key, sizeof(key), "delay.%s", function);
    double delay = number(device, key, device ? number(device, "delay", 0) : 0);
    if (delay > 0)
        usleep((useconds_t)(delay * 1e6));
    return (nvmlReturn_t)strtol(failure, NULL, 10);
}
