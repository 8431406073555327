/* The headlines about the job's own processes. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/headlines/parts.h"

#include <math.h>

#define MAX_PROGRAMS_NAMED 3
#define NOTABLE_PERCENT 5.0

void headlines_add_cpu(struct headlines *lines, const json_t *summary)
{
    struct figure cpu = summary_figure(summary, "/job/cpu_seconds");
    if (!figure_known(cpu))
        return;
    struct headline *line = headlines_add(lines, "CPU");
    double allowed = json_number_at(summary, "job/cpu_cores_allowed"),
           cores = json_number_at(summary, "job/mean_cores");
    if (allowed > 0 && cores >= 0)
        buffer_printf(&line->text, "%s of %s core%s (%s)", format_cores(cores).text, format_number(allowed).text,
                      PLURAL(allowed), format_percent(json_number_at(summary, "job/cpu_percent")).text);
    headline_separate(line);
    buffer_printf(&line->text, "%s of CPU time", format_duration(headline_show(line, cpu)).text);
    double throttled = json_number_at(summary, "job/cpu_throttled_percent");
    if (throttled >= NOTABLE_PERCENT)
        buffer_printf(&line->text, ", at its quota %s of the time", format_percent(throttled).text);
}

void headlines_add_memory(struct headlines *lines, const json_t *summary)
{
    struct figure peak = summary_figure(summary, "/job/peak_memory_bytes");
    if (!figure_known(peak))
        return;
    struct headline *line = headlines_add(lines, "Memory");
    double limit = json_number_at(summary, "job/memory_limit_bytes"), kills = json_number_at(summary, "job/oom_kills");
    bool is_cgroup = text_equal(json_text_at(summary, "job/memory_limit_source", ""), "cgroup");
    buffer_printf(&line->text, "%s at peak", format_bytes(headline_show(line, peak)).text);
    bool is_of_many = json_array_size(json_object_get(summary, "nodes")) > 1;
    if (limit > 0)
        buffer_printf(&line->text, ", %s of the %s%s%s", format_percent(100 * peak.value / limit).text,
                      is_cgroup    ? ""
                      : is_of_many ? "machines' "
                                   : "machine's ",
                      format_bytes(limit).text, is_cgroup ? " limit" : "");
    double fullest = 0;
    for (size_t i = 0; is_of_many && i < json_array_size(json_object_get(summary, "nodes")); i++)
        fullest = fmax(fullest, summary_figure(summary, "/nodes/%zu/job/peak_memory_bytes", i).value);
    if (fullest > 0)
        buffer_printf(&line->text, "; up to %s a node", format_bytes(fullest).text);
    double mapped = json_number_at(summary, "job/peak_mapped_file_bytes");
    if (mapped > peak.value / 4)
        buffer_printf(&line->text, "; up to %s was mapped files, which the kernel can drop", format_bytes(mapped).text);
    if (kills > 0)
        buffer_printf(&line->text, "; %.0f OOM kill%s", kills, PLURAL(kills));
}

static void add_traffic(struct headlines *lines, const json_t *summary, const char *label, const char *prefix,
                        const char *note)
{
    struct figure read = summary_figure(summary, "/job/%sread_bytes", prefix);
    struct figure written = summary_figure(summary, "/job/%swritten_bytes", prefix);
    if (!figure_known(read) || !figure_known(written))
        return;
    struct headline *line = headlines_add(lines, label);
    buffer_printf(&line->text, "%s read, %s written%s", format_bytes(headline_show(line, read)).text,
                  format_bytes(headline_show(line, written)).text, note);
}

void headlines_add_io(struct headlines *lines, const json_t *summary)
{
    add_traffic(lines, summary, "Storage", "", "");
    /* Where it is the smaller figure, say what it lacks. */
    bool lacks_reads = json_number_at(summary, "job/total_read_bytes") < json_number_at(summary, "job/read_bytes");
    add_traffic(lines, summary, "All I/O", "total_",
                lacks_reads ? ", without mapped files or read-ahead" : ", with the cache and pipes");
}

void headlines_add_programs(struct headlines *lines, const json_t *summary)
{
    const json_t *programs = json_object_get(summary, "programs");
    double total = json_number_at(summary, "job/cpu_seconds");
    double unsampled = 100 * json_number_at(summary, "job/unsampled_cpu_seconds") / total;
    if (!(total >= 0.1) || !json_array_size(programs) ||
        (json_array_size(programs) == 1 && unsampled < NOTABLE_PERCENT))
        return;
    struct headline *line = headlines_add(lines, "Programs");
    for (size_t i = 0; i < json_array_size(programs) && i < MAX_PROGRAMS_NAMED; i++) {
        const json_t *program = json_array_get(programs, i);
        double percent = fmin(100 * json_number_at(program, "cpu_seconds") / total, 100);
        int processes = json_int_at(program, "processes", 1);
        if (i && !(percent >= 0.5))
            break;
        headline_separate(line);
        buffer_add(&line->text, json_text_at(program, "name", "?"));
        if (processes > 1)
            buffer_printf(&line->text, " (%d)", processes);
        buffer_printf(&line->text, " %s%s%s", i || unsampled < NOTABLE_PERCENT ? "" : "at least ",
                      format_percent(percent).text, i ? "" : " of the CPU time");
    }
    if (unsampled >= NOTABLE_PERCENT)
        buffer_printf(&line->text, "; samples missed %s", format_percent(unsampled).text);
}

void headlines_add_left_running(struct headlines *lines, const json_t *summary)
{
    const json_t *named = json_object_get(summary, "left_running");
    int count = json_int_at(summary, "job/left_running_count", 0), shown = 0;
    if (count <= 0)
        return;
    struct headline *line = headlines_add(lines, "Running");
    for (; shown < MAX_PROGRAMS_NAMED && (size_t)shown < json_array_size(named); shown++) {
        const json_t *process = json_array_get(named, (size_t)shown);
        headline_separate(line);
        buffer_printf(&line->text, "%s (pid %d)", json_text_at(process, "name", "?"), json_int_at(process, "pid", 0));
    }
    if (count > shown)
        buffer_printf(&line->text, " and %d more", count - shown);
    buffer_printf(&line->text, " outlived the command, and %s left running", count == 1 ? "was" : "were");
}
