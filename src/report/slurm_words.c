#include "report/slurm_words.h"

#include "base/json.h"
#include "base/listing.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/parts.h"
#include "report/html/page.h"
#include "report/html/table.h"

#include <math.h>
#include <string.h>

static const struct resource_words {
    const char *key, *heading, *noun;
} resources[] = {
    {"nodes", "Nodes recorded", " nodes (as recorded)"},
    {"cpus", "CPUs at peak", " CPUs at peak"},
    {"node_memory_bytes", "Memory of a node", ""},
    {"gpus", "GPUs", " GPUs"},
    {"seconds", "Time", ""},
};

static void append_signal_cause(struct buffer *out, const json_t *end, bool is_warning)
{
    buffer_add(out, is_warning ? ", probably on Slurm's warning (" : ", on a ");
    headline_append_signal(out, json_int_at(end, "signal", 0));
    if (is_warning)
        buffer_printf(out, ") %s before the time limit",
                      format_duration(json_number_at(end, "seconds_left_at_signal")).text);
    else
        buffer_add(out, " from outside");
}

void slurm_append_cause(struct buffer *out, const json_t *summary)
{
    static const char *const causes[][2] = {
        {"time_limit", "at Slurm's time limit"},
        {"cancelled", "as Slurm's job was cancelled"},
        {"requeued", "as Slurm requeued the job"},
        {"preempted", "as Slurm preempted the job"},
        {"node_failure", "as one of the job's nodes failed"},
        {"out_of_memory", "for lack of memory"},
    };
    const json_t *end = json_at(summary, "slurm/end");
    const char *cause = json_text_at(end, "cause", ""), *down = json_text_at(end, "down_hosts", NULL);
    bool is_inferred = summary_figure(summary, "/slurm/end/cause").quality == QUALITY_ESTIMATED;
    const char *words = text_look_up(cause, causes, COUNT_OF(causes), NULL);
    if (words)
        buffer_printf(out, ", %s%s", is_inferred ? "probably " : "", words);
    if (down)
        buffer_printf(out, " (%s)", down);
    bool is_untold = json_int_at(end, "signal", 0) != json_int_at(summary, "run/signal", 0);
    if (text_equal(cause, "time_limit_warning") ||
        (text_equal(cause, "signal") && json_int_at(end, "signal", 0) && is_untold))
        append_signal_cause(out, end, !text_equal(cause, "signal"));
}

static double requested(const json_t *summary, const struct resource_words *resource)
{
    return json_number_at(json_at(summary, "slurm/requested"), resource->key);
}

static struct figure used(const json_t *summary, const struct resource_words *resource)
{
    struct figure figure = summary_figure(summary, "/slurm/used/%s", resource->key);
    if (text_equal(resource->key, "cpus"))
        figure.value = round(100 * figure.value) / 100;
    return figure;
}

static bool is_worth_showing(const json_t *summary, const struct resource_words *resource)
{
    return requested(summary, resource) > (text_equal(resource->key, "nodes") ? used(summary, resource).value : 0);
}

void headlines_add_slurm(struct headlines *lines, const json_t *summary)
{
    struct headline *line = NULL;
    for (const struct resource_words *resource = resources; resource < resources + COUNT_OF(resources); resource++) {
        if (!is_worth_showing(summary, resource) || !figure_known(used(summary, resource)))
            continue;
        line = line ? line : headlines_add(lines, "Slurm");
        buffer_printf(&line->text, "%s%s of %s%s", line->text.size ? ", " : "used ",
                      field_quantity(summary, resource->key, headline_show(line, used(summary, resource))).text,
                      field_quantity(summary, resource->key, requested(summary, resource)).text, resource->noun);
        if (text_equal(resource->key, "node_memory_bytes") && json_number_at(summary, "slurm/requested/nodes") > 1)
            buffer_add(&line->text, " a node");
    }
}

static void append_line(struct buffer *out, struct buffer *line)
{
    text_make_printable(line->data);
    buffer_printf(out, "%s\n", line->data);
    buffer_free(line);
}

static void append_note(struct buffer *out, const char *note)
{
    /* The terminal's report indents the lines by 12 columns. */
    enum {
        WIDTH = 66
    };
    while (note && *note) {
        struct buffer line = {0};
        size_t size = (size_t)text_fitting_size(note, WIDTH), cut = size;
        while (cut && note[cut] && note[cut] != ' ')
            cut--;
        size = cut ? cut : size;
        buffer_printf(&line, "# %.*s", (int)size, note);
        append_line(out, &line);
        note += size + (note[size] == ' ');
    }
}

void slurm_append_script(struct buffer *out, const json_t *summary)
{
    static const char *const headings[][2] = {{"gpus", "GPUs"}, {"node_memory_bytes", "Memory"}};
    size_t index;
    json_t *item, *next = json_at(summary, "slurm/next");
    struct buffer line = {0};
    int width = 0;
    json_array_foreach (next, index, item)
        width = (int)fmax(width, fmin((double)strlen(json_text_at(item, "line", "")), 80));
    json_array_foreach (next, index, item) {
        if (json_text_at(item, "line", NULL))
            buffer_printf(&line, "%-*s  # ", width, json_text_at(item, "line", ""));
        else
            buffer_printf(&line, "# %s: ",
                          text_look_up(json_text_at(item, "resource", ""), headings, COUNT_OF(headings), "CPUs"));
        buffer_add(&line, json_text_at(item, "reason", ""));
        append_line(out, &line);
        append_note(out, json_text_at(item, "note", NULL));
    }
    const char *why = json_text_at(summary, "slurm/why_not_lower", NULL);
    if (!width)
        return;
    const json_t *replaced = json_at(summary, "slurm/replaced_options");
    if (json_array_size(replaced)) {
        buffer_add(&line, "# Remove any ");
        old_listing_append_names(&line, replaced, json_array_size(replaced));
        buffer_add(&line, ".");
        append_line(out, &line);
    }
    if (why)
        buffer_printf(&line, "# Not lowered: %s.", why);
    else if (json_text_at(summary, "run/scheduler/array_task_id", NULL))
        buffer_add(&line, "# For this task alone; others of the array may need more.");
    else
        buffer_add(&line, "# For this command alone; add what the script does beside it.");
    append_line(out, &line);
}

static void append_row(struct buffer *out, const json_t *summary, const struct resource_words *resource)
{
    struct figure use = used(summary, resource);
    double request = requested(summary, resource);
    buffer_printf(out, "<tr><th>%s</th><td class=\"number\">", resource->heading);
    html_append_trust(out, use);
    html_append_between(out, " ", field_quantity(summary, resource->key, use.value).text, "</td>");
    html_append_between(out, "<td class=\"number\">", field_quantity(summary, resource->key, request).text, "</td>");
    html_append_between(out, "<td class=\"number\">", format_percent(100 * use.value / request).text, "</td></tr>\n");
}

void html_append_slurm(struct buffer *out, const json_t *summary)
{
    struct buffer rows = {0}, script = {0};
    for (const struct resource_words *resource = resources; resource < resources + COUNT_OF(resources); resource++)
        if (is_worth_showing(summary, resource))
            append_row(&rows, summary, resource);
    slurm_append_script(&script, summary);
    if (rows.size) {
        html_append_between(out, "<section id=\"slurm\">\n<h2>Slurm job ",
                            json_text_at(summary, "run/scheduler/job_id", ""), "</h2>\n");
        buffer_printf(out,
                      "<div class=\"table\"><table>\n<thead><tr><td></td><th class=\"number\">Used</th><th "
                      "class=\"number\">Requested</th><th class=\"number\">Share</th></tr></thead>\n"
                      "<tbody>\n%s</tbody></table></div>\n",
                      rows.data);
        if (script.size)
            html_append_between(out, "<h3>Ask for this next time</h3>\n<pre tabindex=\"0\">", script.data, "</pre>\n");
        buffer_add(out, "</section>\n");
    }
    buffer_free(&rows);
    buffer_free(&script);
}
