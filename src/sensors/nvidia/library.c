#include "sensors/nvidia/library.h"

#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "libnvidia-ml.so.1"

static void *find(void *library, const char *symbol, const char *older)
{
    void *function = dlsym(library, symbol);
    return function ? function : dlsym(library, older);
}

const char *nvml_describe(const struct nvml *nvml, int status)
{
    const char *text = nvml->error_text ? nvml->error_text(status) : NULL;
    return text ? text : "unknown error";
}

bool nvml_field_read(const struct nvml_field *field, uint64_t *value)
{
    *value = field->type == NVML_TYPE_U32 ? field->value.u32 : field->value.u64;
    return field->status == NVML_OK &&
           (field->type == NVML_TYPE_U32 || field->type == NVML_TYPE_ULONG || field->type == NVML_TYPE_U64);
}

static int explain_failed_start(const struct nvml *nvml, int status, struct error *err)
{
    error_set(err, "NVIDIA's library does not start: %s (error %d)", nvml_describe(nvml, status), status);
    switch (status) {
    case NVML_NO_DRIVER:
    case NVML_NO_GPUS:
        return error_advise(err, ENOENT, NULL);
    case NVML_NO_PERMISSION:
    case NVML_BLOCKED:
        return error_advise(err, EACCES, "Ask for access to /dev/nvidia*, or for a GPU in the job's allocation.");
    case NVML_VERSION_MISMATCH:
        return error_advise(err, EIO, "The driver was probably upgraded. The machine needs a reboot.");
    default:
        return error_advise(err, EIO, "Check that nvidia-smi works here.");
    }
}

static int explain_absence(struct error *err)
{
    error_set(err, "no NVIDIA driver is installed (" LIBRARY " was not found)");
    return error_advise(err, ENOENT, "In a container, pass the GPUs in: docker run --gpus all, apptainer --nv.");
}

/* Returns true as well if the loader's cache cannot be read. */
static bool loader_may_know_it(void)
{
    struct stat status;
    int fd = open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC);
    void *cache = fd >= 0 && fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                                                     : MAP_FAILED;
    bool may = cache == MAP_FAILED || memmem(cache, (size_t)status.st_size, LIBRARY, strlen(LIBRARY));
    if (cache != MAP_FAILED)
        munmap(cache, (size_t)status.st_size);
    if (fd >= 0)
        close(fd);
    return may;
}

bool nvml_may_exist(struct error *err)
{
    bool may = getenv("LD_LIBRARY_PATH") || getenv("LD_PRELOAD") || file_exists("/dev/nvidiactl") ||
               file_exists("/dev/dxg") || loader_may_know_it();
    if (!may)
        explain_absence(err);
    return may;
}

int nvml_load(struct nvml *nvml, struct error *err)
{
    *nvml = (struct nvml){0};
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        if (cause && (strncmp(cause, LIBRARY ":", strlen(LIBRARY ":")) != 0 || !strstr(cause, strerror(ENOENT))))
            return error_set(err, "cannot load NVIDIA's library: %s", cause);
        return explain_absence(err);
    }
#define NVML_LOOK_UP(member, symbol, older, parameters) \
    nvml->member = (__typeof__(nvml->member))find(library, #symbol, #older);
    NVML_FUNCTIONS(NVML_LOOK_UP)
#undef NVML_LOOK_UP
    nvml->error_text = (__typeof__(nvml->error_text))dlsym(library, "nvmlErrorString");

    int status = nvml->init ? nvml->init() : NVML_MISSING_FUNCTION;
    if (status != NVML_OK)
        return explain_failed_start(nvml, status, err);
    if (NVML_CALL(nvml, driver_version, nvml->driver, sizeof(nvml->driver) - 1) != NVML_OK)
        nvml->driver[0] = '\0';
    return 0;
}
