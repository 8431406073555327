#include "report/view/details.h"

#include "analysis/factor_words.h"
#include "base/text.h"
#include "model/names.h"
#include "report/field_words.h"
#include "report/view/facts.h"
#include "report/view/lists.h"

#define ENERGY(member) offsetof(struct energy_figures, member)
#define RUN(member) offsetof(struct summary_run, member)
#define UTILIZATION(member) offsetof(struct summary_utilization, member)

static void add_assumption(struct detail_table *table, const struct summary *summary, const char *start,
                           void (*append_words)(struct buffer *, const struct summary *))
{
    struct buffer words = {0};
    append_words(&words, summary);
    if (words.size)
        *ARRAY_PUSH(table->notes) = xformat("%s%s.", start, words.data);
    buffer_free(&words);
}

static void add_energy(struct detail_tables *tables, const struct summary *summary)
{
    static const struct energy_row {
        const char *label;
        size_t offset;
        bool is_part;
    } rows[] = {
        {"Energy", ENERGY(joules)},
        {"Processors", ENERGY(cpu_joules), true},
        {"Memory", ENERGY(dram_joules), true},
        {"GPUs", ENERGY(gpu_joules), true},
        {"Mean power", ENERGY(mean_watts)},
        {"With overhead and PUE", ENERGY(facility_joules)},
        {"CO₂", ENERGY(co2_grams)},
        {"Cost", ENERGY(cost)},
    };
    const struct energy_figures *job = &summary->energy.job, *metered = &summary->energy.metered;
    bool has_job = !summary->run.source && figure_known(job->joules), has_meters = figure_known(metered->joules);
    if (!has_job && !has_meters)
        return;
    struct detail_table table = {DETAIL_GRID, "energy", "Energy"};
    if (has_job)
        *ARRAY_PUSH(table.columns) = (struct detail_column){"This job", true};
    if (has_meters)
        *ARRAY_PUSH(table.columns) = (struct detail_column){
            summary->run.mode == MODE_TOTALS ? "From the file" : "Metered, with any neighbours", true};
    for (const struct energy_row *kind = rows; kind < rows + COUNT_OF(rows); kind++) {
        if (kind->offset == ENERGY(gpu_joules) && !summary->gpus.count && !(metered->gpu_joules.value > 0))
            continue;
        struct detail_row *row = detail_table_add_row(&table, NULL);
        row->label = xformat("%s%s", kind->label,
                             kind->offset == ENERGY(mean_watts) ? mean_power_qualifier(summary, metered) : "");
        row->is_part = kind->is_part;
        const char *currency = summary->run.factors.price_unit;
        if (has_job)
            detail_row_add_value(row, value_at(energy_figures_type(), job, kind->offset), currency);
        if (has_meters)
            detail_row_add_value(row, value_at(energy_figures_type(), metered, kind->offset), currency);
    }
    add_assumption(&table, summary, "Assumes ", factors_append_fully);
    add_assumption(&table, summary, "Processors and memory have no meter, and follow ", factors_append_model);
    detail_tables_add(tables, &table);
}

static void add_round_statistics(struct detail_tables *tables, const struct round_statistics *statistics)
{
    static const struct detail_column columns[] = {
        {"Each round"}, {"Mean", true}, {"Deviation", true}, {"Least", true}, {"Most", true}};
    if (statistics->count < 2)
        return;
    struct detail_table table = {DETAIL_SPREADS, "round_statistics"};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        *ARRAY_PUSH(table.columns) = columns[i];
    FIELD_EACH (field, round_statistics_type()) {
        const struct summary_spread *spread = value_address((struct value){field, (void *)statistics});
        if (field->type != summary_spread_type || !figure_known(spread->mean))
            continue;
        struct detail_row *row = detail_table_add_row(&table, field->label);
        row->caveat = (struct caveat){spread->mean.quality, figure_reason(spread->mean)};
        const struct figure figures[] = {spread->mean, spread->deviation, spread->minimum, spread->maximum};
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            detail_row_add_quantity(row, field->unit, figures[i].value);
    }
    detail_tables_add(tables, &table);
}

/* A table of labels and values while it is being filled. */
struct table_builder {
    struct detail_table table;
    const char *currency;
};

static struct table_builder sheet_new(const struct summary *summary, const char *caption)
{
    return (struct table_builder){{DETAIL_SHEET, .caption = caption}, summary->run.factors.price_unit};
}

/* A NULL label stands for the field's own. */
static void sheet_add(struct table_builder *builder, struct value value, const char *label)
{
    if (value_has_words(value))
        detail_row_add_value(detail_table_add_row(&builder->table, text_or(label, value.field->label)), value,
                             builder->currency);
}

static void sheet_add_all(struct table_builder *builder, const struct object_type *type, const void *object)
{
    FIELD_EACH (field, type)
        if (field->label)
            sheet_add(builder, (struct value){field, (void *)object}, NULL);
}

static void add_object(struct detail_tables *tables, const struct summary *summary, const char *caption,
                       const struct object_type *type, const void *object)
{
    struct table_builder builder = sheet_new(summary, caption);
    sheet_add_all(&builder, type, object);
    detail_tables_add(tables, &builder.table);
}

static void add_balance(struct detail_tables *tables, const struct summary *summary)
{
    struct table_builder builder = sheet_new(summary, "Mean over maximum of the work; 1 is even");
    builder.table.anchor = "balance";
    builder.table.title = "Load balance";
    sheet_add_all(&builder, summary_balance_type(), &summary->load_balance);
    detail_tables_add(tables, &builder.table);
}

static void add_run(struct detail_tables *tables, const struct summary *summary)
{
    static const size_t shown[] = {RUN(name),  RUN(id),        RUN(source), RUN(started),
                                   RUN(state), RUN(exit_code), RUN(signal), RUN(directory)};
    struct table_builder builder = sheet_new(summary, "Run");
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        sheet_add(&builder, value_at(summary_run_type(), &summary->run, shown[i]), NULL);
    sheet_add(&builder, VALUE_OF(summary, summary, run.version), "Recorded by jobmeter");
    sheet_add(&builder, VALUE_OF(summary, summary, overhead.cpu_seconds), "Its own CPU time");
    detail_tables_add(tables, &builder.table);
}

static void add_tags(struct detail_tables *tables, const char *caption, const struct tags *tags)
{
    struct detail_table table = {DETAIL_SHEET, .caption = caption};
    ARRAY_EACH (tag, *tags) {
        struct detail_row *row = detail_table_add_row(&table, tag->key);
        buffer_add(&ARRAY_PUSH(row->cells)->text, tag->value);
    }
    detail_tables_add(tables, &table);
}

void details_add_origin(struct detail_tables *tables, const struct summary *summary)
{
    struct detail_table table = {DETAIL_SHEET, .caption = "Git"};
    FIELD_EACH (field, summary_git_type())
        if (summary->run.git.exists)
            detail_row_add_value(detail_table_add_row(&table, field->label),
                                 (struct value){field, (void *)&summary->run.git}, NULL);
    detail_tables_add(tables, &table);
    add_tags(tables, "Variables", &summary->run.variables);
}

static void add_system(struct detail_tables *tables, const struct summary *summary, const char *caption)
{
    const struct summary_node *node = summary_first_node(summary);
    struct table_builder builder = sheet_new(summary, caption);
    sheet_add(&builder, VALUE_OF(summary_node, node, host), NULL);
    sheet_add_all(&builder, host_record_type(), &node->system);
    ARRAY_EACH (driver, node->drivers) {
        if (!text_equal(driver->id, SENSOR_NAME_NVIDIA))
            continue;
        sheet_add(&builder, VALUE_OF(driver_record, driver, version), "NVIDIA driver");
        sheet_add(&builder, VALUE_OF(driver_record, driver, cuda_version), "CUDA");
    }
    detail_tables_add(tables, &builder.table);
}

static void add_utilization(struct detail_tables *tables, const struct summary *summary)
{
    static const size_t shown[] = {
        UTILIZATION(primary_bottleneck),
        UTILIZATION(avg_cpu_utilization),
        UTILIZATION(peak_cpu),
        UTILIZATION(avg_gpu_utilization),
        UTILIZATION(peak_gpu),
        UTILIZATION(avg_memory_utilization),
        UTILIZATION(peak_memory),
        UTILIZATION(utilization_balance),
        UTILIZATION(resource_efficiency),
    };
    struct table_builder builder = sheet_new(summary, "Resource utilization");
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        sheet_add(&builder, value_at(summary_utilization_type(), &summary->resource_utilization, shown[i]), NULL);
    detail_tables_add(tables, &builder.table);
}

struct details details_of(const struct summary *summary)
{
    bool is_one_node = summary->nodes.count <= 1;
    struct details details = {0};
    add_balance(&details.sections, summary);
    lists_add_marks(&details.sections, summary);
    add_round_statistics(&details.sections, &summary->round_statistics);
    lists_add_members(&details.sections, summary);
    add_energy(&details.sections, summary);

    add_run(&details.metadata, summary);
    add_tags(&details.metadata, "Tags", &summary->run.tags);
    details_add_origin(&details.metadata, summary);
    add_object(&details.metadata, summary, "Scheduler", scheduler_type(), &summary->run.scheduler);
    if (summary->ranks.count)
        add_object(&details.metadata, summary, summary->ranks.count == 1 ? "Allocation" : "First rank's allocation",
                   allocation_record_type(), &summary->ranks.items[0].allocation);
    if (!summary->run.source)
        add_system(&details.metadata, summary, is_one_node ? "System" : "First node");

    add_object(&details.more_figures, summary, "Job", summary_job_type(), &summary->job);
    add_utilization(&details.more_figures, summary);
    add_object(&details.more_figures, summary, is_one_node ? "Machine" : "First node's machine", summary_machine_type(),
               &summary_first_node(summary)->machine);
    return details;
}

void details_free(struct details *details)
{
    detail_tables_free(&details->sections);
    detail_tables_free(&details->metadata);
    detail_tables_free(&details->more_figures);
}
