#include "capture/metadata.h"

#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/object_json.h"
#include "model/records.h"
#include "model/records_json.h"
#include "sensors/meminfo.h"
#include "sensors/source.h"

#include <gnu/libc-version.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct host_name metadata_host_name(void)
{
    struct host_name name = {0};
    if (gethostname(name.text, sizeof(name.text) - 1) < 0 || !name.text[0])
        text_copy(name.text, sizeof(name.text), "localhost");
    return name;
}

/* Returns the rest of the line that starts with `key`, without the separator and quotes around it. */
static char *value_of(const char *text, const char *key)
{
    const char *value = scan_after_key(text, key);
    if (!value)
        return NULL;
    value += strspn(value, " \t:=\"");
    return xformat("%.*s", (int)strcspn(value, "\"\n"), value);
}

static char *cpu_model(const char *procfs)
{
    /* Only the first CPU's part is read, since the whole file takes milliseconds on a large machine. */
    char text[512];
    path_read_text(text, sizeof(text), "%s/cpuinfo", procfs);
    char *model = value_of(text, "model name");
    char *maker = value_of(text, "CPU implementer"), *part = value_of(text, "CPU part");
    if (!model && maker && part)
        model = xformat("ARM implementer %s, part %s", maker, part);
    free(maker);
    free(part);
    return model;
}

void metadata_read_host(struct host_record *host, const char *procfs)
{
    struct utsname system = {0};
    char release[1024];
    uname(&system);
    path_read_text(release, sizeof(release), "/etc/os-release");
    struct meminfo memory = meminfo_read(procfs);
    host->os = value_of(release, "PRETTY_NAME=");
    text_set(&host->kernel, system.release);
    text_set(&host->architecture, system.machine);
    text_setf(&host->libc, "glibc %s", gnu_get_libc_version());
    host->cpu_model = cpu_model(procfs);
    host->cpu_count = (double)sysconf(_SC_NPROCESSORS_ONLN);
    host->memory_total_bytes = memory.total;
    host->swap_total_bytes = memory.swap_total;
}

/* BRIDGE */
json_t *record_of_host(const char *procfs)
{
    struct records records = {0};
    metadata_read_host(RECORD_PUT(&records, host, ""), procfs);
    json_t *json = record_to_json(RECORD_KIND(host), RECORD_ONLY(&records, host));
    records_free(&records);
    return json;
}

/* BRIDGE */
json_t *metadata_scheduler(void)
{
    struct scheduler scheduler;
    metadata_read_scheduler(&scheduler);
    json_t *json = scheduler.exists ? object_to_json(scheduler_type(), &scheduler, NULL) : json_null();
    scheduler_free(&scheduler);
    return json;
}
