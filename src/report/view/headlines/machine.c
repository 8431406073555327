/* The headlines about whole machines, neighbours included. */
#include "base/units.h"
#include "report/view/facts.h"
#include "report/view/headlines/parts.h"

#define NOTABLE_TRAFFIC_BYTES MIB

#define MACHINE(member) offsetof(struct summary_machine, member)

void headlines_add_machine(struct headlines *lines, const struct summary *summary)
{
    const struct summary_machine *machine = &summary_first_node(summary)->machine;
    bool is_all_there_is = summary->run.source && figure_known(machine->cpu_percent) && summary->nodes.count == 1;
    if (!is_all_there_is && summary->run.mode != MODE_MACHINE)
        return;
    struct headline *line = headlines_add(lines, "Machine", DROP_MACHINE);
    buffer_printf(&line->text, "CPUs %s busy, %s of memory at peak",
                  format_percent(headline_show(line, machine->cpu_percent)).text,
                  format_bytes(machine->peak_memory_bytes.value).text);
    if (figure_known(machine->disk_read_bytes))
        buffer_printf(&line->text, "; disks %s read, %s written", format_bytes(machine->disk_read_bytes.value).text,
                      format_bytes(machine->disk_written_bytes.value).text);
    if (figure_known(machine->network_received_bytes))
        buffer_printf(&line->text, "; network %s in, %s out", format_bytes(machine->network_received_bytes.value).text,
                      format_bytes(machine->network_sent_bytes.value).text);
}

static struct figure sum_of_machines(const struct summary *summary, size_t offset)
{
    struct figure sum = figure_none("");
    ARRAY_EACH (node, summary->nodes)
        sum = figure_add(sum, value_figure(value_at(summary_machine_type(), &node->machine, offset)));
    return sum;
}

/* A process's own counters can miss this traffic. */
void headlines_add_cluster_traffic(struct headlines *lines, const struct summary *summary)
{
    static const struct {
        const char *name, *in_word, *out_word;
        size_t in, out;
    } kinds[] = {
        {"InfiniBand", "received", "sent", MACHINE(infiniband_received_bytes), MACHINE(infiniband_sent_bytes)},
        {"NFS", "read", "written", MACHINE(nfs_read_bytes), MACHINE(nfs_written_bytes)},
        {"Lustre", "read", "written", MACHINE(lustre_read_bytes), MACHINE(lustre_written_bytes)},
    };
    struct headline *line = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct figure in = sum_of_machines(summary, kinds[i].in), out = sum_of_machines(summary, kinds[i].out);
        if (!(in.value + out.value >= NOTABLE_TRAFFIC_BYTES))
            continue;
        line = line ? line : headlines_add(lines, "Machine", DROP_MACHINE);
        buffer_printf(&line->text, "%s%s %s %s, %s %s", line->text.size ? "; " : "", kinds[i].name,
                      format_bytes(headline_show(line, in)).text, kinds[i].in_word,
                      format_bytes(headline_show(line, out)).text, kinds[i].out_word);
    }
}
