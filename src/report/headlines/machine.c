/* The headlines about whole machines, neighbours included. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/headlines/parts.h"

#define NOTABLE_TRAFFIC_BYTES MIB

void headlines_add_machine(struct headlines *lines, const json_t *summary)
{
    const json_t *machine = json_at(summary, "nodes/0/machine");
    bool is_all_there_is = json_text_at(summary, "run/source", NULL) &&
                           json_is_number(json_at(machine, "cpu_percent")) &&
                           json_array_size(json_at(summary, "nodes")) == 1;
    if (!is_all_there_is && !text_equal(json_text_at(summary, "run/mode", ""), "machine"))
        return;
    struct headline *line = headlines_add(lines, "Machine");
    buffer_printf(&line->text, "CPUs %s busy, %s of memory at peak",
                  format_percent(headline_show(line, summary_figure(summary, "/nodes/0/machine/cpu_percent"))).text,
                  format_bytes(json_number_at(machine, "peak_memory_bytes")).text);
    if (json_is_number(json_at(machine, "disk_read_bytes")))
        buffer_printf(&line->text, "; disks %s read, %s written",
                      format_bytes(json_number_at(machine, "disk_read_bytes")).text,
                      format_bytes(json_number_at(machine, "disk_written_bytes")).text);
    if (json_is_number(json_at(machine, "network_received_bytes")))
        buffer_printf(&line->text, "; network %s in, %s out",
                      format_bytes(json_number_at(machine, "network_received_bytes")).text,
                      format_bytes(json_number_at(machine, "network_sent_bytes")).text);
}

static struct figure sum_of_machines(const json_t *summary, const char *prefix, const char *way)
{
    struct figure sum = figure_none("");
    for (size_t i = 0; i < json_array_size(json_object_get(summary, "nodes")); i++)
        sum = figure_add(sum, summary_figure(summary, "/nodes/%zu/machine/%s_%s_bytes", i, prefix, way));
    return sum;
}

/* The traffic that a process's own counters can miss. */
void headlines_add_cluster_traffic(struct headlines *lines, const json_t *summary)
{
    static const struct {
        const char *prefix, *name, *in, *out;
    } kinds[] = {{"infiniband", "InfiniBand", "received", "sent"},
                 {"nfs", "NFS", "read", "written"},
                 {"lustre", "Lustre", "read", "written"}};
    struct headline *line = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct figure in = sum_of_machines(summary, kinds[i].prefix, kinds[i].in);
        struct figure out = sum_of_machines(summary, kinds[i].prefix, kinds[i].out);
        if (!(in.value + out.value >= NOTABLE_TRAFFIC_BYTES))
            continue;
        line = line ? line : headlines_add(lines, "Machine");
        buffer_printf(&line->text, "%s%s %s %s, %s %s", line->text.size ? "; " : "", kinds[i].name,
                      format_bytes(headline_show(line, in)).text, kinds[i].in,
                      format_bytes(headline_show(line, out)).text, kinds[i].out);
    }
}
