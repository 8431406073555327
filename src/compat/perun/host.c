#include "compat/perun/host.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "compat/perun/files/perun.h"
#include "sensors/source.h"

#include <gnu/libc-version.h>
#include <limits.h>
#include <math.h>
#include <unistd.h>

/* Counts cores, and not their threads. */
static double core_count(const char *sysfs)
{
    struct text_index cores = {0};
    size_t found = 0;
    char siblings[256];
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++)
        if (path_read_text(siblings, sizeof(siblings), "%s/devices/system/cpu/cpu%ld/topology/thread_siblings_list",
                           sysfs, cpu))
            found += text_index_add(&cores, siblings, found) == found;
    text_index_free(&cores);
    return found ? (double)found : NAN;
}

json_t *perun_host_metadata(const struct settings *settings)
{
    struct host_record host;
    metadata_read_host(host_record_init(&host), settings_text(settings, SETTING_PROCFS));
    json_t *all = json_object();
    json_put_text(all, "perun_version", PERUN_VERSION);
    json_put(all, "platform",
             json_textf("Linux-%s-%s-with-glibc%s", text_or(host.kernel, ""), text_or(host.architecture, ""),
                        gnu_get_libc_version()));
    json_put_text(all, "hostname", metadata_host_name().text);
    json_put_text(all, "python", NULL);
    json_put_text(all, "processor", host.cpu_model);
    json_put_number(all, "core_count", core_count(settings_text(settings, SETTING_SYSFS)));
    json_put_text(all, "mpi_version", NULL);
    json_put_text(all, "python_version", NULL);
    json_put_text(all, "libc_ver", host.libc);
    json_put_text(all, "jobmeter_version", JOBMETER_VERSION);
    host_record_free(&host);
    return all;
}

struct tags perun_host_texts(const struct settings *settings, const struct tags *versions,
                             const struct tags *later_versions)
{
    json_t *host = perun_host_metadata(settings), *value;
    const struct tags *lists[] = {versions, later_versions};
    /* A version that Python does not know arrives as an empty text. */
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        ARRAY_EACH (version, *lists[i])
            json_put_text(host, version->key, *version->value ? version->value : NULL);
    struct tags texts = {0};
    const char *key;
    json_object_foreach (host, key, value) {
        char number[32];
        snprintf(number, sizeof(number), "%g", json_number_value(value));
        if (!json_is_null(value))
            tags_set(&texts, key, text_or(json_string_value(value), number));
    }
    json_decref(host);
    return texts;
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
