/* perun's text report. Its labels and tables are perun's, because scripts look for them. */
#include "base/text.h"
#include "base/units.h"
#include "compat/perun/files/choices.h"
#include "compat/perun/files/pipe_table.h"
#include "compat/perun/files/python_text.h"
#include "compat/perun/files/writers.h"

#include <math.h>

static const char *const statistic_labels[] = {"Avg ", "Min ", "Max "};

static void put_cell(struct tags *row, const char *label, const char *name, const struct perun_metric *metric,
                     enum perun_statistic which, bool with_deviation)
{
    char column[64];
    double value = perun_pick(metric, which), deviation = metric->deviation * metric->scale.magnitude;
    const char *unit = metric->scale.unit;
    struct perun_prefix prefix = perun_prefix_for(value, unit);
    snprintf(column, sizeof(column), "%s%s", label, name);
    char *cell;
    if (isnan(value))
        cell = xstrdup("unknown");
    else if (with_deviation && !isnan(deviation))
        cell = xformat("%.2f ± %.2f %s%s", value / prefix.factor, fabs(deviation / prefix.factor), prefix.symbol, unit);
    else
        cell = xformat("%.3f %s%s", value / prefix.factor, prefix.symbol, unit);
    tags_set(row, column, cell);
    free(cell);
}

static struct tags *add_row(struct pipe_table *table, const struct perun_node *round, const char *column,
                            const char *name)
{
    struct tags *row = pipe_table_add_row(table);
    tags_set(row, "Round #", round->id);
    tags_set(row, column, name);
    return row;
}

static void add_figures(struct tags *row, const struct perun_node *node, const struct perun_choices *choices)
{
    bool is_group = node->level == PERUN_GROUP;
    if (choices->by_device)
        tags_set(row, "Device", is_group ? node->id : "All");
    ARRAY_EACH (type, choices->metrics) {
        const struct perun_metric *metric = perun_metric(&node->metrics, *type);
        struct perun_name name = perun_metric_name(*type);
        struct perun_metric samples;
        if (metric && (!is_group || choices->wants[PERUN_MEAN]))
            put_cell(row, choices->has_device_extremes ? statistic_labels[PERUN_MEAN] : "", name.text, metric,
                     PERUN_MEAN, false);
        if (!is_group || !choices->has_device_extremes || !perun_group_statistic(node, *type, &samples))
            continue;
        for (enum perun_statistic which = PERUN_MINIMUM; which < PERUN_STATISTIC_COUNT; which++)
            if (choices->wants[which])
                put_cell(row, statistic_labels[which], name.text, &samples, which, false);
    }
}

static void print_hosts(const struct perun_node *run, const struct perun_choices *choices, FILE *out)
{
    struct pipe_table table = {0};
    ARRAY_EACH (round, run->children) {
        ARRAY_EACH (host, round->children) {
            for (size_t i = 0; choices->by_device && i < host->children.count; i++)
                add_figures(add_row(&table, round, "Host", host->id), &host->children.items[i], choices);
            add_figures(add_row(&table, round, "Host", host->id), host, choices);
        }
        add_figures(add_row(&table, round, "Host", "All"), round, choices);
    }
    pipe_table_print(&table, (const char *const[]){"Host", "Device", "Round #", NULL}, out);
    fputc('\n', out);
    pipe_table_free(&table);
}

static void add_region_figure(struct tags *row, const struct perun_metric *metric, const struct perun_choices *choices)
{
    static const char *const labels[][2] = {{"runtime", "Runtime"},
                                            {"power", "Power"},
                                            {"cpu_util", "CPU Util"},
                                            {"dram_mem", "RAM Mem Util"},
                                            {"gpu_mem", "GPU Mem Util"}};
    struct perun_name name = perun_metric_name(metric->type);
    const char *label = text_look_up(metric->type, labels, COUNT_OF(labels), NULL);
    if (label)
        text_copy(name.text, sizeof(name.text), label);
    for (enum perun_statistic which = 0; which < PERUN_STATISTIC_COUNT; which++)
        if (choices->wants[which])
            put_cell(row, statistic_labels[which], name.text, metric, which, which == PERUN_MEAN);
}

static void print_regions(const struct perun_node *run, const struct perun_choices *choices, FILE *out)
{
    struct pipe_table table = {0};
    ARRAY_EACH (round, run->children)
        ARRAY_EACH (region, round->regions) {
            struct tags *row = add_row(&table, round, "Function", region->name);
            tags_set(row, "Avg Calls / Rank", python_number(region->calls.scale.type, region->calls.value).text);
            ARRAY_EACH (metric, region->metrics)
                if (name_list_has(&choices->region_metrics, metric->type))
                    add_region_figure(row, metric, choices);
        }
    if (table.count) {
        fputs("Monitored Functions\n\n", out);
        pipe_table_print(&table, (const char *const[]){"Function", "Round #", NULL}, out);
        fputc('\n', out);
    }
    pipe_table_free(&table);
}

static void print_text(const char *before, const char *text, const char *after, FILE *out)
{
    char *printable = xstrdup(text);
    text_make_printable(printable);
    fprintf(out, "%s%s%s", before, printable, after);
    free(printable);
}

static void print_notes(const struct perun_node *run, FILE *out)
{
    ARRAY_EACH (round, run->children)
        ARRAY_EACH (host, round->children) {
            const char *note = perun_metadata_text(host, PERUN_NOTE_KEY, NULL);
            if (!note)
                continue;
            print_text("Note on round ", round->id, ", ", out);
            print_text("", host->id, ": ", out);
            print_text("", note, ".\n\n", out);
        }
}

static double sum_of(const struct perun_node *app, const char *type)
{
    const struct perun_metric *metric = perun_metric(&app->metrics, type);
    return metric ? metric->sum * metric->scale.magnitude : NAN;
}

static void print_summary(const struct perun_node *app, const struct perun_node *run, FILE *out)
{
    double kwh = sum_of(app, "energy") / JOULES_PER_KWH, kilograms = sum_of(app, "co2") / 1000,
           money = sum_of(app, "money");
    fprintf(out, "%sRuns so far: %zu.", isnan(kwh) ? "" : "Application Summary\n\n", app->children.count);
    if (!isnan(kwh))
        fprintf(out, " Together they took %.3f kWh", kwh);
    if (!isnan(kwh + kilograms))
        fprintf(out, ", for %.3f kgCO2e", kilograms);
    if (!isnan(kwh + money)) {
        const char *currency = perun_metadata_text(run, "post-processing.price_unit", "");
        fprintf(out, ", at a cost of %.2f", money);
        print_text(*currency ? " " : "", currency, "", out);
    }
    fputs(isnan(kwh) ? "\n" : ".\n", out);
}

void perun_write_text(const struct perun_node *app, const struct perun_node *run, FILE *out)
{
    struct perun_choices choices = perun_choices_of(run);
    print_text("PERUN REPORT\n\nApp name: ", app->id, "\n", out);
    print_text("First run: ", perun_metadata_text(app, "creation_dt", ""), "\n", out);
    print_text("Last run: ", perun_metadata_text(app, "last_execution_dt", ""), "\n\n\n", out);
    print_text("RUN ID: ", run->id, "\n\n", out);
    print_hosts(run, &choices, out);
    print_regions(run, &choices, out);
    print_notes(run, out);
    print_summary(app, run, out);
    perun_choices_free(&choices);
}
