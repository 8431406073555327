/* A summary for a pull request. */
#include "base/json.h"
#include "base/text.h"
#include "report/compare/writers.h"
#include "report/field_words.h"
#include "report/finding_words.h"
#include "report/format.h"
#include "report/headlines/headlines.h"
#include "report/markup.h"
#include "report/slurm_words.h"
#include "report/totals/writers.h"

#include <string.h>

/* GitHub refuses a comment of more than 65,536 characters, and a command line can be longer. */
#define LONGEST_COMMAND_BYTES 2000

static void append_between(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_add(out, before);
    markdown_append_text(out, text);
    buffer_add(out, after);
}

/* Nothing can be escaped in a code block, so its fence is longer than any run of backticks in it. */
static void append_code(struct buffer *out, const char *code)
{
    struct buffer fence = {0};
    buffer_add(&fence, "```");
    while (strstr(code, fence.data))
        buffer_add(&fence, "`");
    buffer_printf(out, "\n%ssh\n%s\n%s\n", fence.data, code, fence.data);
    buffer_free(&fence);
}

static void append_command(struct buffer *out, const json_t *summary)
{
    struct buffer command = {0};
    field_append_command(&command, summary);
    if (!command.size)
        return;
    if (command.size > LONGEST_COMMAND_BYTES) {
        buffer_truncate(&command, LONGEST_COMMAND_BYTES);
        buffer_add(&command, " ...");
    }
    text_make_printable(command.data);
    append_code(out, command.data);
    buffer_free(&command);
}

static void append_slurm_script(struct buffer *out, const json_t *summary)
{
    struct buffer script = {0};
    slurm_append_script(&script, summary);
    if (script.size) {
        buffer_add(out, "\nAsk Slurm for this next time:\n");
        append_code(out, text_trim(script.data));
    }
    buffer_free(&script);
}

static void append_headlines(struct buffer *out, const json_t *summary)
{
    struct headlines lines;
    headlines_make(&lines, summary);
    if (lines.count)
        buffer_add(out, "\n| Resource | Use |\n|---|---|\n");
    ARRAY_EACH (line, lines) {
        append_between(out, "| ", line->label, " | ");
        markdown_append_text(out, buffer_text(&line->text));
        if (line->trust.quality != QUALITY_MEASURED) {
            buffer_printf(out, " _(%s: ", quality_name(line->trust.quality));
            append_between(out, "", figure_reason(line->trust), ")_");
        }
        buffer_add(out, " |\n");
    }
    headlines_free(&lines);
}

static void append_evidence(struct buffer *out, const json_t *summary, const json_t *finding)
{
    const char *key;
    json_t *evidence = json_object_get(finding, "evidence"), *value;
    json_object_foreach (evidence, key, value) {
        buffer_add(out, out->size ? "; " : "");
        field_append_label(out, key);
        buffer_add(out, " ");
        field_append_value(out, summary, key, value);
    }
}

/* Empties `text`. */
static void append_item(struct buffer *out, const char *label, struct buffer *text)
{
    if (text->size) {
        buffer_printf(out, "- %s: ", label);
        append_between(out, "", text->data, "\n");
    }
    buffer_free(text);
}

static void append_finding(struct buffer *out, const json_t *summary, const json_t *finding)
{
    struct buffer text = {0};
    append_between(out, "\n**", json_text_at(finding, "id", "finding"), "**");
    append_between(out, " (", json_text_at(finding, "severity", "info"), "): ");
    append_between(out, "", json_text_at(finding, "summary", ""), "\n\n");
    buffer_add(&text, json_text_at(finding, "advice", ""));
    append_item(out, "What to do", &text);
    finding_append_gain(&text, summary, finding);
    append_item(out, "Saves at most", &text);
    finding_append_span(&text, finding);
    append_item(out, "When", &text);
    if (json_array_size(json_object_get(summary, "nodes")) > 1)
        field_append_value(&text, summary, "hosts", json_object_get(finding, "hosts"));
    append_item(out, "Where", &text);
    append_evidence(&text, summary, finding);
    append_item(out, "Evidence", &text);
}

static int write_markdown(const struct report *report, FILE *out, struct error *err)
{
    (void)err;
    const json_t *summary = report->summary;
    const char *verdict = json_text_at(summary, "verdict", NULL);
    struct buffer text = {0}, outcome = {0};
    size_t index;
    json_t *item;
    headline_outcome(&outcome, summary);
    append_between(&text, "### ", buffer_text(&outcome), "\n");
    if (verdict)
        append_between(&text, "\n", verdict, "\n");
    append_command(&text, summary);
    append_headlines(&text, summary);
    append_slurm_script(&text, summary);
    json_array_foreach (json_object_get(summary, "warnings"), index, item) {
        if (index < MAX_WARNINGS_IN_FULL_REPORT)
            append_between(&text, "\n> **Warning:** ", json_text_at(item, "", ""), "\n");
        else if (index == MAX_WARNINGS_IN_FULL_REPORT)
            buffer_printf(&text, "\n> %zu more warnings are in the JSON report.\n",
                          json_array_size(json_object_get(summary, "warnings")) - index);
    }
    json_array_foreach (json_object_get(summary, "findings"), index, item) {
        buffer_add(&text, index ? "" : "\n#### Findings\n");
        append_finding(&text, summary, item);
    }
    fputs(buffer_text(&text), out);
    buffer_free(&text);
    buffer_free(&outcome);
    return 0;
}

const struct format markdown_format = {"markdown",
                                       ".md",
                                       "a summary for a pull request",
                                       .write = write_markdown,
                                       .write_comparison = comparison_as_markdown,
                                       .write_many = totals_as_markdown};
