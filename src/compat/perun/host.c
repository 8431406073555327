#include "compat/perun/host.h"

#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "compat/perun/config.h"
#include "sensors/source.h"

#include <gnu/libc-version.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

/* Cores, and not their threads. */
static double core_count(const char *sysfs)
{
    json_t *cores = json_object();
    char siblings[256];
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
        if (path_read_text(siblings, sizeof(siblings), "%s/devices/system/cpu/cpu%ld/topology/thread_siblings_list",
                           sysfs, cpu))
            json_put(cores, siblings, NULL);
    double count = json_object_size(cores) ? (double)json_object_size(cores) : NAN;
    json_decref(cores);
    return count;
}

json_t *perun_host_metadata(const struct settings *settings)
{
    json_t *host = record_of_host(settings_text(settings, SETTING_PROCFS)), *all = json_object();
    json_put_text(all, "perun_version", PERUN_VERSION);
    json_put(all, "platform",
             json_textf("Linux-%s-%s-with-glibc%s", json_text_at(host, "kernel", ""),
                        json_text_at(host, "architecture", ""), gnu_get_libc_version()));
    json_put_text(all, "hostname", metadata_host_name().text);
    json_put_text(all, "python", NULL);
    json_put_text(all, "processor", json_text_at(host, "cpu_model", NULL));
    json_put_number(all, "core_count", core_count(settings_text(settings, SETTING_SYSFS)));
    json_put_text(all, "mpi_version", NULL);
    json_put_text(all, "python_version", NULL);
    json_put_text(all, "libc_ver", json_text_at(host, "libc", NULL));
    json_put_text(all, "jobmeter_version", JOBMETER_VERSION);
    json_decref(host);
    return all;
}

/* perun runs scripts in the environment that it is installed in, whether or not that is active. */
char *perun_default_python(void)
{
    char own[PATH_MAX];
    if (getenv("VIRTUAL_ENV") || getenv("CONDA_PREFIX") || !realpath("/proc/self/exe", own))
        return xstrdup("python3");
    own[text_basename(own) - own] = '\0';
    bool is_environment = path_exists("%s../pyvenv.cfg", own) || path_exists("%s../conda-meta", own);
    return xformat("%spython3", is_environment && path_exists("%spython3", own) ? own : "");
}
