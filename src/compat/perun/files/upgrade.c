#include "compat/perun/files/upgrade.h"

#include "base/json.h"
#include "base/text.h"
#include "compat/perun/files/python_text.h"
#include "compat/perun/files/totals.h"

#include <math.h>
#include <string.h>

void perun_complete_settings(struct perun_node *run)
{
    static const char *const needed[][2] = {
        {"execution_dt", "1970-01-01T00:00:00"}, {"post-processing.price_unit", ""}, {"benchmarking.units.joule", "k"},
        {"benchmarking.units.second", ""},       {"benchmarking.units.percent", ""}, {"benchmarking.units.watt", ""},
        {"benchmarking.units.byte", "G"},
    };
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!json_object_get(run->metadata, needed[i][0]))
            json_put_text(run->metadata, needed[i][0], needed[i][1]);
}

static void rename_setting(struct perun_node *run, const char *old, const char *new)
{
    json_t *value = json_object_get(run->metadata, old);
    if (value && !json_object_get(run->metadata, new))
        json_object_set(run->metadata, new, value);
    json_object_del(run->metadata, old);
}

static void rename_settings(struct perun_node *run)
{
    static const char *const names[][2] = {
        {"pue", "post-processing.pue"},
        {"emissions_factor", "post-processing.emissions_factor"},
        {"price_factor", "post-processing.price_factor"},
        {"price_unit", "post-processing.price_unit"},
        {"benchmarking.units.power", "benchmarking.units.watt"},
    };
    double cents = perun_metadata_number(run, "price_factor");
    if (!isnan(cents))
        json_put_text(run->metadata, "price_factor", python_float(round(cents * 1e6) / 1e8).text);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        rename_setting(run, names[i][0], names[i][1]);
}

/* Up to 0.5 the memory in use is a fraction of the total, labelled as a percentage. */
static void convert_fraction(struct perun_node *sensor)
{
    double total = perun_metadata_number(sensor, "total"), mean = perun_value(&sensor->metrics, "mem_util");
    if (!text_equal(sensor->values.scale.unit, "%") || !(total > 0) || isnan(mean))
        return;
    sensor->values.scale = (struct perun_scale){"B", 1, perun_type_named("uint64"), 0, 0x1p64, 0x1p64};
    ARRAY_EACH (value, sensor->values.numbers)
        *value = round(*value * total);
    perun_put_value(&sensor->metrics, "dram_mem", sensor->values.scale, "sum", mean * total);
}

static void rename_memory(struct perun_node *node)
{
    ARRAY_EACH (child, node->children)
        rename_memory(child);
    struct perun_metric *old = perun_metric(&node->metrics, "mem_util");
    if (!old)
        return;
    if (text_equal(old->scale.unit, "B") && !perun_metric(&node->metrics, "dram_mem"))
        text_copy(old->type, sizeof(old->type), "dram_mem");
    else if (node->level == PERUN_SENSOR)
        convert_fraction(node);
    else
        perun_join_children(node);
    perun_remove_metric(&node->metrics, "mem_util");
}

static void upgrade_round(struct perun_node *round, struct perun_factors factors)
{
    rename_memory(round);
    /* 0.4 stores the energy without the PUE, and nothing that follows from it. */
    if (!perun_metric(&round->metrics, "co2"))
        perun_put_footprint(round, perun_value(&round->metrics, "energy") * factors.pue, factors);
    /* These releases miss much of a region's energy, and call a GPU's memory its use. */
    ARRAY_EACH (region, round->regions) {
        perun_remove_metric(&region->metrics, "power");
        perun_remove_metric(&region->metrics, "gpu_util");
    }
    perun_measure_regions(round);
}

void perun_upgrade(struct perun_node *app)
{
    bool has_changed = false;
    ARRAY_EACH (run, app->children) {
        bool is_old = strverscmp(perun_metadata_text(run, "perun_version", "1"), "0.7") < 0;
        rename_settings(run);
        perun_complete_settings(run);
        for (size_t i = 0; is_old && i < run->children.count; i++)
            upgrade_round(&run->children.items[i], perun_factors_of(run));
        if (is_old)
            perun_put_statistics(run);
        has_changed |= is_old;
    }
    if (has_changed)
        perun_put_statistics(app);
}
