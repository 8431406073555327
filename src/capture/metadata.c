#include "capture/metadata.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/records.h"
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
static json_t *value_of(const char *text, const char *key)
{
    const char *value = scan_after_key(text, key);
    if (!value)
        return NULL;
    value += strspn(value, " \t:=\"");
    return json_textf("%.*s", (int)strcspn(value, "\"\n"), value);
}

static json_t *cpu_model(const char *procfs)
{
    /* Only the first CPU's part is read, since the whole file takes milliseconds on a large machine. */
    char text[512];
    path_read_text(text, sizeof(text), "%s/cpuinfo", procfs);
    json_t *model = value_of(text, "model name");
    json_t *maker = value_of(text, "CPU implementer"), *part = value_of(text, "CPU part");
    if (!model && maker && part)
        model = json_textf("ARM implementer %s, part %s", json_string_value(maker), json_string_value(part));
    json_decref(maker);
    json_decref(part);
    return model;
}

json_t *record_of_host(const char *procfs)
{
    json_t *record = record_new(RECORD_HOST, "");
    struct utsname system = {0};
    char release[1024];
    uname(&system);
    path_read_text(release, sizeof(release), "/etc/os-release");
    struct meminfo memory = meminfo_read(procfs);
    json_put(record, "os", value_of(release, "PRETTY_NAME="));
    json_put_text(record, "kernel", system.release);
    json_put_text(record, "architecture", system.machine);
    json_put(record, "libc", json_textf("glibc %s", gnu_get_libc_version()));
    json_put(record, "cpu_model", cpu_model(procfs));
    json_put_number(record, "cpu_count", (double)sysconf(_SC_NPROCESSORS_ONLN));
    json_put_number(record, "memory_total_bytes", memory.total);
    json_put_number(record, "swap_total_bytes", memory.swap_total);
    return record;
}
