#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/fleet_flags.h"
#include "cli/fleet_table.h"
#include "cli/input/input.h"
#include "fleet/placement.h"
#include "model/object_io.h"

#include <math.h>
#include <stdio.h>

#define MAX_GPUS 64

static bool size_flag(const struct invocation *invocation, const char *name, double *bytes)
{
    const char *text = invocation_flag(invocation, name);
    if (!text || parse_bytes(text, bytes))
        return true;
    invocation_misuse(invocation, "--%s: '%s' is not a size with its unit, such as 40GiB", name, text);
    return false;
}

static int read_run(struct job_needs *needs, const struct invocation *invocation)
{
    struct input input;
    struct error err = {0};
    const char *doubt = NULL;
    int rc = input_read(&input, invocation->operands, invocation->operand_count, &invocation->settings, &err);
    if (rc == 0 && !job_needs_of_run(needs, input.summary, &doubt) && !invocation_flag(invocation, "vram"))
        rc = error_set(&err, "the run does not say how much VRAM the job used; give --vram");
    input_free(&input);
    if (rc == 0 && doubt)
        say("warning: %s, so the job may need more", doubt);
    return rc < 0 ? invocation_fail(invocation, &err) : 0;
}

/* The flags overrule the run. */
static int read_needs(struct job_needs *needs, const struct invocation *invocation)
{
    const char *gpus = invocation_flag(invocation, "gpus");
    double vram = NAN, memory = NAN, count = NAN;
    if (!size_flag(invocation, "vram", &vram) || !size_flag(invocation, "memory", &memory))
        return USAGE_STATUS;
    if (gpus && !(parse_number(gpus, &count) && count >= 1 && count <= MAX_GPUS && count == floor(count)))
        return invocation_misuse(invocation, "--gpus: '%s' is not a whole number from 1 to %d", gpus, MAX_GPUS);
    if (vram == 0)
        return invocation_misuse(invocation, "--vram must be more than 0");
    if (!invocation->operand_count && isnan(vram) && isnan(memory))
        return invocation_misuse(invocation, "name a run, or say what the job needs with --vram");
    int status = invocation->operand_count ? read_run(needs, invocation) : 0;
    if (status)
        return status;
    needs->memory = isnan(memory) ? needs->memory : memory;
    if (!gpus && isnan(vram))
        return 0;
    if (isnan(vram)) {
        if (!needs->vram.items)
            return invocation_misuse(invocation, "--gpus needs --vram, or a run that used a GPU");
        vram = needs->vram.items[0];
    }
    size_t cards = (size_t)(gpus ? count : fmax((double)needs->vram.count, 1));
    for (needs->vram.count = 0; needs->vram.count < cards;)
        *ARRAY_PUSH(needs->vram) = vram;
    return 0;
}

static void append_needs(struct buffer *out, const struct job_needs *needs)
{
    size_t count = needs->vram.count;
    bool is_even = count > 1 && needs->vram.items[0] == needs->vram.items[count - 1];
    for (size_t i = 0; i < (is_even ? 1 : count); i++)
        buffer_printf(out, "%s%s", i ? " + " : "", format_bytes(needs->vram.items[i]).text);
    buffer_add(out, count ? " of VRAM" : "");
    if (count > 1)
        buffer_printf(out, is_even ? " on each of %zu GPUs" : " on %zu GPUs", count);
    if (needs->memory || !count)
        buffer_printf(out, "%s%s of memory", count ? " and " : "", format_bytes(needs->memory).text);
}

static struct quantity size_cell(double bytes, double largest)
{
    return isnan(bytes) ? (struct quantity){"-"} : format_beside(SCALE_BYTES, bytes, largest);
}

static void print_table(const struct placements *placements, const struct job_needs *needs)
{
    struct buffer text = {0};
    append_needs(&text, needs);
    printf("Room for %s %s, the best fit first:\n\n", text.data, needs->when_empty ? "when empty" : "now");
    struct table *table =
        table_new((const char *const[]){"HOST", "GPUS", "MODEL", ">VRAM", ">TO SPARE", ">MEMORY", "STATE", NULL});
    struct host_labels labels = {0};
    double most_vram = 0, most_memory = 0;
    ARRAY_EACH (placement, *placements) {
        host_labels_add(&labels, placement->host);
        most_vram = fmax(most_vram, placement->vram_available_bytes);
        most_memory = fmax(most_memory, placement->memory_available_bytes);
    }
    ARRAY_EACH (placement, *placements) {
        buffer_truncate(&text, 0);
        ARRAY_EACH (gpu, placement->gpus)
            buffer_printf(&text, "%s%d", text.size ? "," : "", integer_or(integer_of(gpu->index), 0));
        buffer_add(&text, placement->pooled ? " (NVLink)" : text.size ? "" : "-");
        char *host = host_label(&labels, placement->host, placement->address);
        const char *model = placement->gpus.count ? placement->gpus.items[0].name : NULL;
        table_add_row(table, (const char *const[]){host, text.data, text_or(model, "-"),
                                                   size_cell(placement->vram_available_bytes, most_vram).text,
                                                   size_cell(placement->vram_spare_bytes, most_vram).text,
                                                   size_cell(placement->memory_available_bytes, most_memory).text,
                                                   worker_state_name(placement->state)});
        free(host);
    }
    host_labels_free(&labels);
    table_print_and_free(table, stdout);
    buffer_free(&text);
}

static void say_printable(struct buffer *text)
{
    text_make_printable(text->data);
    say("%s", text->data);
    buffer_free(text);
}

static bool suggest(const struct selected_workers *workers, const struct job_needs *other, const char *flags)
{
    struct placements placements = placements_find(workers, other);
    bool fits = placements.count && placement_fits(placements.items);
    struct buffer text = {0};
    if (fits) {
        buffer_printf(&text, "%s fits with %s", placements.items[0].host, flags);
        say_printable(&text);
    }
    placements_free(&placements);
    return fits;
}

static void explain_misfit(const struct placement *nearest, const struct selected_workers *workers,
                           const struct job_needs *needs)
{
    struct buffer text = {0};
    buffer_add(&text, "no worker has room for ");
    append_needs(&text, needs);
    double vram = nearest->vram_missing_bytes, memory = nearest->memory_missing_bytes;
    buffer_printf(&text, "; the nearest is %s, which lacks ", nearest->host);
    if (vram > 0)
        buffer_printf(&text, "%s of VRAM%s", format_bytes(vram).text, memory > 0 ? " and " : "");
    if (memory > 0)
        buffer_printf(&text, "%s of memory", format_bytes(memory).text);
    say_printable(&text);
    struct job_needs pooled = *needs, empty = *needs, both = *needs;
    pooled.pools_nvlink = empty.when_empty = both.pools_nvlink = both.when_empty = true;
    bool pooling_helps = suggest(workers, &pooled, "--pool-nvlink");
    if (!suggest(workers, &empty, "--when-empty") && !pooling_helps)
        suggest(workers, &both, "--pool-nvlink and --when-empty");
}

static bool is_silent(const struct worker *worker)
{
    return !worker_has_readings(worker);
}

static bool is_degraded(const struct worker *worker)
{
    return worker->row.state == WORKER_DEGRADED;
}

static void warn_of(const struct workers *workers, bool (*is_affected)(const struct worker *), const char *consequence)
{
    const struct worker_row *first = NULL;
    size_t count = 0;
    ARRAY_EACH (worker, *workers)
        if (is_affected(worker) && !count++)
            first = &worker->row;
    if (!first)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "warning: %s %s (%s: %s)", first->host, consequence, worker_state_name(first->state),
                  text_or(first->reason, ""));
    if (count > 1)
        buffer_printf(&text, ", like %zu more", count - 1);
    say_printable(&text);
}

static int place(const struct fleet_query *query, const struct job_needs *needs, const struct invocation *invocation)
{
    struct error warning = {0}, err = {0};
    struct workers workers = {0};
    if (fleet_read(&query->source, &workers, &warning, &err) < 0)
        return invocation_fail(invocation, &err);
    if (*warning.message)
        say("warning: %s", warning.message);
    warn_of(&workers, is_silent, "is left out");
    warn_of(&workers, is_degraded, "may have more room than is counted");
    struct selected_workers selected = selection_apply(&query->selection, &workers);
    struct placements all = placements_find(&selected, needs), fitting = {all.items};
    while (fitting.count < all.count && placement_fits(&all.items[fitting.count]))
        fitting.count++;
    if (invocation_wants_json(invocation))
        objects_print_json(placement_type(), fitting.items, fitting.count);
    else if (fitting.count)
        print_table(&fitting, needs);
    if (!selected.count && query->filter_texts.count)
        say("no worker passes the filters");
    else if (!all.count)
        say("no worker says how much room it has");
    else if (!fitting.count)
        explain_misfit(all.items, &selected, needs);
    placements_free(&all);
    free((void *)selected.items);
    workers_free(&workers);
    return fitting.count ? 0 : FAILURE_STATUS;
}

static int fit(struct invocation *invocation)
{
    struct job_needs needs = {.pools_nvlink = invocation_flag(invocation, "pool-nvlink"),
                              .when_empty = invocation_flag(invocation, "when-empty")};
    struct fleet_query query = {0};
    int status = read_needs(&needs, invocation);
    status = status ? status : fleet_query_read(&query, invocation);
    status = status ? status : place(&query, &needs, invocation);
    fleet_query_free(&query);
    free(needs.vram.items);
    return status;
}

const struct command fit_command = {
    .name = "fit",
    .operands = "[RUN]",
    .summary = "list the workers that can hold a job",
    .description = "Lists the workers with enough free VRAM, the tightest fit first, so that large cards stay free "
                   "for large jobs. A recorded run says how many GPUs, how much VRAM on each, and how much memory. "
                   "If no worker fits, it names the nearest and exits with 1.",
    .examples = "  jobmeter fit --vram 40GiB --pool-nvlink --hosts-file workers.txt\n"
                "  jobmeter fit train --prometheus http://localhost:9090 --format json\n",
    .flags = (const struct flag[]){{"vram", 0, "SIZE", "what the job needs on each GPU, such as 40GiB"},
                                   {"gpus", 0, "COUNT", "how many GPUs it needs (default: 1)"},
                                   {"memory", 0, "SIZE", "how much main memory it needs"},
                                   {"pool-nvlink", 0, NULL, "count NVLinked cards as one, as Redshift can use them"},
                                   {"when-empty", 0, NULL, "count all of a worker's memory, not what is free now"},
                                   {"format", 'f', "text|json", "form of the list (default: text)"},
                                   FLEET_FLAGS,
                                   {"token-file", 0, "FILE", "send the token in this file"},
                                   {NULL}},
    .setting_groups = SETTINGS_FOLDER,
    .run = fit,
};
