#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/fleet_flags.h"
#include "cli/fleet_table.h"
#include "cli/input/input.h"
#include "fleet/choice.h"
#include "fleet/placement.h"
#include "fleet/worker.h"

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

static int read_run(struct demand *demand, const struct invocation *invocation)
{
    struct input input;
    struct error err = {0};
    const char *doubt = NULL;
    int rc = input_read(&input, invocation->operands, invocation->operand_count, &invocation->settings, &err);
    if (rc == 0 && !demand_of_run(demand, input.summary, &doubt) && !invocation_flag(invocation, "vram"))
        rc = error_set(&err, "the run does not say how much VRAM the job used; give --vram");
    input_free(&input);
    if (rc == 0 && doubt)
        say("warning: %s, so the job may need more", doubt);
    return rc < 0 ? invocation_fail(invocation, &err) : 0;
}

/* The flags overrule the run. */
static int read_demand(struct demand *demand, const struct invocation *invocation)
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
    int status = invocation->operand_count ? read_run(demand, invocation) : 0;
    if (status)
        return status;
    demand->memory = isnan(memory) ? demand->memory : memory;
    if (!gpus && isnan(vram))
        return 0;
    if (isnan(vram)) {
        if (!demand->vram.items)
            return invocation_misuse(invocation, "--gpus needs --vram, or a run that used a GPU");
        vram = demand->vram.items[0];
    }
    size_t cards = (size_t)(gpus ? count : fmax((double)demand->vram.count, 1));
    for (demand->vram.count = 0; demand->vram.count < cards;)
        *ARRAY_PUSH(demand->vram) = vram;
    return 0;
}

static void append_demand(struct buffer *out, const struct demand *demand)
{
    size_t count = demand->vram.count;
    bool is_even = count > 1 && demand->vram.items[0] == demand->vram.items[count - 1];
    for (size_t i = 0; i < (is_even ? 1 : count); i++)
        buffer_printf(out, "%s%s", i ? " + " : "", format_bytes(demand->vram.items[i]).text);
    buffer_add(out, count ? " of VRAM" : "");
    if (count > 1)
        buffer_printf(out, is_even ? " on each of %zu GPUs" : " on %zu GPUs", count);
    if (demand->memory || !count)
        buffer_printf(out, "%s%s of memory", count ? " and " : "", format_bytes(demand->memory).text);
}

static struct quantity size_cell(const json_t *entry, const char *key)
{
    double bytes = json_number_at(entry, key);
    return isnan(bytes) ? (struct quantity){"-"} : format_bytes(bytes);
}

static void print_table(const json_t *entries, const struct demand *demand)
{
    struct buffer text = {0};
    append_demand(&text, demand);
    printf("Room for %s %s, the best fit first:\n\n", text.data, demand->when_empty ? "when empty" : "now");
    struct table *table =
        table_new((const char *const[]){"HOST", "GPUS", "MODEL", ">VRAM", ">TO SPARE", ">MEMORY", "STATE", NULL});
    size_t index, place;
    json_t *labels = fleet_labels(entries), *entry, *gpu;
    json_array_foreach (entries, index, entry) {
        buffer_truncate(&text, 0);
        json_array_foreach (json_object_get(entry, "gpus"), place, gpu)
            buffer_printf(&text, "%s%d", place ? "," : "", json_int_at(gpu, "index", 0));
        buffer_add(&text, json_true_at(entry, "pooled") ? " (NVLink)" : text.size ? "" : "-");
        const char *host = json_string_value(json_array_get(labels, index));
        table_add_row(table, (const char *const[]){host, text.data, json_text_at(entry, "gpus/0/name", "-"),
                                                   size_cell(entry, "vram_available_bytes").text,
                                                   size_cell(entry, "vram_spare_bytes").text,
                                                   size_cell(entry, "memory_available_bytes").text,
                                                   json_text_at(entry, "state", "")});
    }
    json_decref(labels);
    table_print_and_free(table, stdout);
    buffer_free(&text);
}

static void say_printable(struct buffer *text)
{
    text_make_printable(text->data);
    say("%s", text->data);
    buffer_free(text);
}

static bool suggest(const json_t *workers, const struct demand *other, const char *flags)
{
    json_t *entries = placements(workers, other);
    bool fits = json_array_size(entries) && placement_fits(json_array_get(entries, 0));
    struct buffer text = {0};
    if (fits) {
        buffer_printf(&text, "%s fits with %s", json_text_at(entries, "0/host", ""), flags);
        say_printable(&text);
    }
    json_decref(entries);
    return fits;
}

static void explain_misfit(const json_t *nearest, const json_t *workers, const struct demand *demand)
{
    struct buffer text = {0};
    buffer_add(&text, "no worker has room for ");
    append_demand(&text, demand);
    double vram = json_number_at(nearest, "vram_missing_bytes"),
           memory = json_number_at(nearest, "memory_missing_bytes");
    buffer_printf(&text, "; the nearest is %s, which lacks ", json_text_at(nearest, "host", ""));
    if (vram > 0)
        buffer_printf(&text, "%s of VRAM%s", format_bytes(vram).text, memory > 0 ? " and " : "");
    if (memory > 0)
        buffer_printf(&text, "%s of memory", format_bytes(memory).text);
    say_printable(&text);
    struct demand pooled = *demand, empty = *demand, both = *demand;
    pooled.pools_nvlink = empty.when_empty = both.pools_nvlink = both.when_empty = true;
    bool pooling_helps = suggest(workers, &pooled, "--pool-nvlink");
    if (!suggest(workers, &empty, "--when-empty") && !pooling_helps)
        suggest(workers, &both, "--pool-nvlink and --when-empty");
}

static bool is_silent(const json_t *worker)
{
    return !worker_has_readings(worker);
}

static bool is_degraded(const json_t *worker)
{
    return text_equal(json_text_at(worker, "state", ""), "degraded");
}

static void warn_of(const json_t *workers, bool (*is_affected)(const json_t *), const char *consequence)
{
    const json_t *first = NULL;
    size_t index, count = 0;
    json_t *worker;
    json_array_foreach (workers, index, worker)
        if (is_affected(worker) && !count++)
            first = worker;
    if (!first)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "warning: %s %s (%s: %s)", json_text_at(first, "host", ""), consequence,
                  json_text_at(first, "state", ""), json_text_at(first, "reason", ""));
    if (count > 1)
        buffer_printf(&text, ", like %zu more", count - 1);
    say_printable(&text);
}

static int place(const struct fleet_query *query, const struct demand *demand, const struct invocation *invocation)
{
    struct error warning = {0}, err = {0};
    json_t *workers = fleet_read(query->source, &warning, &err);
    if (!workers)
        return invocation_fail(invocation, &err);
    if (*warning.message)
        say("warning: %s", warning.message);
    warn_of(workers, is_silent, "is left out");
    warn_of(workers, is_degraded, "may have more room than is counted");
    workers_filter(workers, query->filters);
    json_t *entries = placements(workers, demand), *fitting = json_array(), *entry;
    size_t index;
    json_array_foreach (entries, index, entry)
        if (placement_fits(entry))
            json_array_append(fitting, entry);
    bool any = json_array_size(fitting);
    if (invocation_wants_json(invocation))
        json_print(fitting);
    else if (any)
        print_table(fitting, demand);
    if (!json_array_size(workers) && json_array_size(query->filters))
        say("no worker passes the filters");
    else if (!json_array_size(entries))
        say("no worker says how much room it has");
    else if (!any)
        explain_misfit(json_array_get(entries, 0), workers, demand);
    json_decref(fitting);
    json_decref(entries);
    json_decref(workers);
    return any ? 0 : FAILURE_STATUS;
}

static int fit(struct invocation *invocation)
{
    struct demand demand = {.pools_nvlink = invocation_flag(invocation, "pool-nvlink"),
                            .when_empty = invocation_flag(invocation, "when-empty")};
    struct fleet_query query = {0};
    int status = read_demand(&demand, invocation);
    status = status ? status : fleet_query_read(&query, invocation);
    status = status ? status : place(&query, &demand, invocation);
    fleet_query_free(&query);
    free(demand.vram.items);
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
