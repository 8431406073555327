#include "analysis/totals/totals.h"

#include "analysis/totals/grouping.h"
#include "analysis/totals/methods.h"
#include "analysis/totals/sums.h"
#include "base/secrets/mask.h"
#include "base/text.h"
#include "model/object_key.h"

#include <string.h>

#define TOTALS_SCHEMA 1

struct totals {
    struct grouping groups;
    struct text_index run_identities;
    struct sums total;
    struct methods *methods;
    struct totals_table table;
};

struct totals *totals_new(const char *group_by)
{
    struct totals *totals = xcalloc(1, sizeof(*totals));
    grouping_init(&totals->groups, group_by);
    totals->methods = methods_new();
    totals_report_init(&totals->table.report)->schema = TOTALS_SCHEMA;
    text_set(&totals->table.report.group_by, group_by);
    return totals;
}

static bool is_new(struct totals *totals, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    if (run->mode == MODE_TOTALS)
        return true;
    struct buffer identity = {0};
    buffer_printf(&identity, "%s/%s/%s/%s", text_or(run->name, ""), text_or(run->id, ""), text_or(run->started, ""),
                  summary->nodes.count ? text_or(summary->nodes.items[0].host, "") : "");
    /* A log has no id, and may have no time either, so its figures tell it from another of that name. */
    if (!run->id) {
        buffer_printf(&identity, "/%g/%g", run->wall_seconds.value, summary->energy.metered.joules.value);
        ARRAY_EACH (gpu, summary->gpus)
            object_append_key(&identity, summary_gpu_type(), gpu);
    }
    size_t next_row = totals->table.rows.count, row = text_index_add(&totals->run_identities, identity.data, next_row);
    buffer_free(&identity);
    return row == next_row;
}

void totals_add(struct totals *totals, const struct summary *summary)
{
    if (!is_new(totals, summary))
        return;
    struct totals_rows *rows = &totals->table.rows;
    const char *group = grouping_name_of(&totals->groups, &summary->run);
    struct totals_run run = totals_row_expand(totals_rows_add(rows, summary, group));
    grouping_add(&totals->groups, &run, &rows->results);
    sums_add(&totals->total, &run);
    methods_add(totals->methods, summary);
}

void totals_warn(struct totals *totals, const char *format, ...)
{
    char sentence[4096];
    va_list args;
    va_start(args, format);
    text_vformat(sentence, sizeof(sentence), format, args);
    va_end(args);
    name_list_add(&totals->table.report.warnings, sentence);
}

void totals_leave_out(struct totals *totals, const char *reason, const char *why)
{
    sums_add_unknown(&totals->total, reason);
    totals_warn(totals, "A run is left out: %s.", why);
}

void totals_note_missing_run(struct totals *totals, const char *reason)
{
    totals->total.why_incomplete = reason;
}

static void warn_of_masked_groups(struct totals *totals)
{
    const char *mask = totals->groups.by == BY_NAME ? MASK_IN_NAME : MASK;
    ARRAY_EACH (group, totals->table.report.groups)
        if (group->group && group->sum.run_count > 1 && strstr(group->group, mask))
            totals_warn(totals, "The group %s adds up %d runs that may differ, since %s stands for any secret.",
                        group->group, group->sum.run_count, mask);
}

const struct totals_table *totals_finish(struct totals *totals, const struct name_list *sort, struct error *err)
{
    struct totals_table *table = &totals->table;
    if (!table->rows.count) {
        error_set(err, "no run is left to report on");
        return NULL;
    }
    if (grouping_check(&totals->groups, &table->rows.tags, err) < 0 ||
        order_read(&table->order, sort, &table->rows, err) < 0)
        return NULL;
    ARRAY_EACH (key, table->order)
        name_list_add(&table->report.sort, key->spelling);
    grouping_finish(&totals->groups, &table->order, &table->rows, &table->report);
    warn_of_masked_groups(totals);
    totals_rows_warn(&table->rows, &table->report.warnings);
    sums_finish(&totals->total, &table->report.total);
    table->report.methods = methods_paragraph(totals->methods, &table->report.total);
    table->energy_words = methods_energy_words(totals->methods);
    return table;
}

void totals_free(struct totals *totals)
{
    totals_rows_free(&totals->table.rows);
    totals_report_free(&totals->table.report);
    order_free(&totals->table.order);
    grouping_free(&totals->groups);
    sums_free(&totals->total);
    text_index_free(&totals->run_identities);
    methods_free(totals->methods);
    free(totals);
}
