/* The headlines about the job's own processes. */
#include "base/text.h"
#include "base/units.h"
#include "report/view/headlines/parts.h"

#include <math.h>

#define MAX_PROGRAMS_NAMED 3
#define NOTABLE_PERCENT 5.0
#define NOTABLE_UNSAMPLED_PERCENT 25.0
#define NOTABLE_STORAGE_BYTES MIB
/* Importing a large library reads nearly this much from the cache. */
#define NOTABLE_CACHED_BYTES (64 * MIB)

void headlines_add_cpu(struct headlines *lines, const struct summary *summary)
{
    const struct summary_job *job = &summary->job;
    if (!figure_known(job->cpu_seconds))
        return;
    struct headline *line = headlines_add(lines, "CPU", DROP_NEVER);
    double allowed = job->cpu_cores_allowed.value;
    if (allowed > 0 && job->mean_cores.value >= 0)
        buffer_printf(&line->text, "%s of %s core%s (%s)", format_cores(job->mean_cores.value).text,
                      format_number(allowed).text, PLURAL(allowed), format_percent(job->cpu_percent.value).text);
    headline_separate(line);
    buffer_printf(&line->text, "%s of CPU time", format_duration(headline_show(line, job->cpu_seconds)).text);
    if (job->cpu_throttled_percent.value >= NOTABLE_PERCENT)
        buffer_printf(&line->text, ", at its quota %s of the time",
                      format_percent(job->cpu_throttled_percent.value).text);
}

void headlines_add_memory(struct headlines *lines, const struct summary *summary)
{
    const struct summary_job *job = &summary->job;
    if (!figure_known(job->peak_memory_bytes))
        return;
    struct headline *line = headlines_add(lines, "Memory", DROP_NEVER);
    double peak = headline_show(line, job->peak_memory_bytes), limit = job->memory_limit_bytes.value;
    bool is_cgroup = job->memory_limit_source == LIMIT_OF_CGROUP, is_of_many = summary->nodes.count > 1;
    buffer_printf(&line->text, "%s at peak", format_bytes(peak).text);
    if (figure_known(job->memory_growth_bytes))
        buffer_printf(&line->text, " (a growth of %s)",
                      format_bytes(headline_show(line, job->memory_growth_bytes)).text);
    if (limit > 0)
        buffer_printf(&line->text, ", %s of the %s%s%s", format_percent(100 * peak / limit).text,
                      is_cgroup    ? ""
                      : is_of_many ? "machines' "
                                   : "machine's ",
                      format_bytes(limit).text, is_cgroup ? " limit" : "");
    double fullest = 0, mapped = job->peak_mapped_file_bytes.value, kills = job->oom_kills.value;
    ARRAY_EACH (node, summary->nodes)
        fullest = fmax(fullest, node->job.peak_memory_bytes.value);
    if (is_of_many && fullest > 0)
        buffer_printf(&line->text, "; up to %s a node", format_bytes(fullest).text);
    if (mapped > peak / 4)
        buffer_printf(&line->text, "; up to %s was mapped files, which the kernel can drop", format_bytes(mapped).text);
    if (kills > 0)
        buffer_printf(&line->text, "; %.0f OOM kill%s", kills, PLURAL(kills));
}

static void add_traffic(struct headlines *lines, const char *label, enum drop_order drop_order, struct figure read,
                        struct figure written, const char *note)
{
    if (!figure_known(read) || !figure_known(written))
        return;
    struct headline *line = headlines_add(lines, label, drop_order);
    buffer_printf(&line->text, "%s read, %s written%s", format_bytes(headline_show(line, read)).text,
                  format_bytes(headline_show(line, written)).text, note);
}

void headlines_add_io(struct headlines *lines, const struct summary *summary)
{
    const struct summary_job *job = &summary->job;
    double stored = job->read_bytes.value + job->written_bytes.value;
    /* A small figure is news only if some I/O was hidden, while the CPU time was not. */
    bool is_notable = stored >= NOTABLE_STORAGE_BYTES || job->read_bytes.quality > job->cpu_seconds.quality;
    add_traffic(lines, "Storage", is_notable ? DROP_STORAGE : DROP_ALWAYS, job->read_bytes, job->written_bytes, "");
    double others = fmax(job->total_read_bytes.value - fmax(job->read_bytes.value, 0), 0) +
                    fmax(job->total_written_bytes.value - fmax(job->written_bytes.value, 0), 0);
    is_notable = others >= fmax(NOTABLE_CACHED_BYTES, NOTABLE_PERCENT / 100 * stored);
    /* Where the total is the smaller figure, the note says what it lacks. */
    bool lacks_reads = job->total_read_bytes.value < job->read_bytes.value;
    add_traffic(lines, "All I/O", is_notable ? DROP_ALL_IO : DROP_ALWAYS, job->total_read_bytes,
                job->total_written_bytes,
                lacks_reads ? ", without mapped files or read-ahead" : ", with the cache and pipes");
}

/* The reader knows the command, so its share is no news unless another program has one too. */
static bool only_the_command_worked(const struct summary *summary, double unsampled_percent)
{
    const struct summary_program *programs = summary->programs.items;
    const char *command = summary->run.command.count ? text_basename(summary->run.command.items[0]) : "";
    double second = summary->programs.count > 1 ? programs[1].cpu_seconds : 0;
    return text_starts_with(command, text_or(programs->name, "?")) &&
           !(unsampled_percent >= NOTABLE_UNSAMPLED_PERCENT) &&
           100 * second < NOTABLE_PERCENT * summary->job.cpu_seconds.value;
}

void headlines_add_programs(struct headlines *lines, const struct summary *summary)
{
    size_t count = summary->programs.count;
    double total = summary->job.cpu_seconds.value, unsampled = 100 * summary->job.unsampled_cpu_seconds.value / total;
    if (!(total >= 0.1) || !count || (count == 1 && unsampled < NOTABLE_PERCENT))
        return;
    struct headline *line =
        headlines_add(lines, "Programs", only_the_command_worked(summary, unsampled) ? DROP_ALWAYS : DROP_PROGRAMS);
    for (size_t i = 0; i < count && i < MAX_PROGRAMS_NAMED; i++) {
        const struct summary_program *program = &summary->programs.items[i];
        double percent = fmin(100 * program->cpu_seconds / total, 100);
        if (i && !(percent >= 0.5))
            break;
        headline_separate(line);
        buffer_add(&line->text, text_or(program->name, "?"));
        if (program->processes > 1)
            buffer_printf(&line->text, " (%s)", format_number(program->processes).text);
        buffer_printf(&line->text, " %s%s%s", i || unsampled < NOTABLE_PERCENT ? "" : "at least ",
                      format_percent(percent).text, i ? "" : " of the CPU time");
    }
    if (unsampled >= NOTABLE_PERCENT)
        buffer_printf(&line->text, "; samples missed %s", format_percent(unsampled).text);
}

void headlines_add_left_running(struct headlines *lines, const struct summary *summary)
{
    int count = integer_of(summary->job.left_running_count), shown = 0;
    if (count <= 0)
        return;
    struct headline *line = headlines_add(lines, "Running", DROP_NEVER);
    for (; shown < MAX_PROGRAMS_NAMED && (size_t)shown < summary->left_running.count; shown++) {
        const struct summary_left_running *process = &summary->left_running.items[shown];
        headline_separate(line);
        buffer_printf(&line->text, "%s (pid %d)", text_or(process->name, "?"), integer_or(process->pid, 0));
    }
    if (count > shown)
        buffer_printf(&line->text, " and %d more", count - shown);
    buffer_printf(&line->text, " outlived the command, and %s left running", count == 1 ? "was" : "were");
}
