#include "report/view/lists.h"

#include "analysis/gpu/totals.h"
#include "base/text.h"
#include "base/units.h"
#include "report/view/facts.h"

#define MAX_ROWS 128
#define ROWS_IN_VIEW 16

/* Where a list has too many items, those of the earlier kinds are shown. */
enum urgency {
    URGENCY_CULPRIT_RANK,
    URGENCY_INTERRUPTED,
    URGENCY_HOST_OF_FINDING,
    URGENCY_NONE,
};

struct column {
    const char *heading; /* NULL ends the columns. */
    size_t offset;       /* It lies in an item of the list. */
    bool (*is_wanted)(const struct summary *summary);
    /* A column that has this finds its value itself, since that lies outside the item. */
    struct value (*find)(const void *item, size_t offset);
    const char *unknown;  /* If set, a cell without a value says this. */
    bool is_always_shown; /* It stays even if none of its values is known. */
};

struct list_table {
    const char *anchor, *title;
    const struct object_type *(*type)(void);
    const struct column *columns;
    enum urgency (*urgency_of)(const struct summary *summary, const void *item);
    bool grows_with_nodes;
};

static enum urgency urgency_of_host(const struct summary *summary, const char *host)
{
    ARRAY_EACH (finding, summary->findings)
        if (finding->hosts.count && text_equal(host, finding->hosts.items[0]))
            return URGENCY_HOST_OF_FINDING;
    return URGENCY_NONE;
}

static enum urgency urgency_of_gpu(const struct summary *summary, const void *gpu)
{
    return urgency_of_host(summary, ((const struct summary_gpu *)gpu)->host);
}

static enum urgency urgency_of_process(const struct summary *summary, const void *process)
{
    return urgency_of_host(summary, ((const struct summary_left_running *)process)->host);
}

static enum urgency urgency_of_round(const struct summary *summary, const void *round)
{
    (void)summary;
    return ((const struct summary_round *)round)->state == RUN_INTERRUPTED ? URGENCY_INTERRUPTED : URGENCY_NONE;
}

static enum urgency urgency_of_node(const struct summary *summary, const void *item)
{
    const struct summary_node *node = item;
    return node->state == RUN_INTERRUPTED ? URGENCY_INTERRUPTED : urgency_of_host(summary, node->host);
}

static enum urgency urgency_of_rank(const struct summary *summary, const void *item)
{
    const struct summary_rank *rank = item;
    if (rank->rank == summary->run.failed_rank)
        return URGENCY_CULPRIT_RANK;
    ARRAY_EACH (finding, summary->findings)
        if (rank->rank == finding->evidence.busiest_rank)
            return URGENCY_CULPRIT_RANK;
    return rank->state == RUN_INTERRUPTED ? URGENCY_INTERRUPTED : urgency_of_host(summary, rank->host);
}

static bool has_several_nodes(const struct summary *summary)
{
    return summary->nodes.count > 1;
}

static bool lacks_gpu_use(const struct summary *summary)
{
    return !GPU_TOTALS(summary, mean_utilization_percent).known;
}

static bool has_gpus_with_one_index(const struct summary *summary)
{
    /* Only a log can give two GPUs one index. */
    for (size_t i = 0; summary->run.source && i < summary->gpus.count; i++)
        if (gpu_shares_its_index(summary, &summary->gpus.items[i]))
            return true;
    return false;
}

static struct value in_first_gpu(const void *item, size_t offset)
{
    const struct summary_rank *rank = item;
    return rank->gpus.count ? value_at(summary_rank_gpu_type(), rank->gpus.items, offset) : (struct value){0};
}

static const struct column gpu_columns[] = {
    {"Host", offsetof(struct summary_gpu, host), has_several_nodes},
    {"GPU", offsetof(struct summary_gpu, index)},
    {"Bus", offsetof(struct summary_gpu, pci_bus_id), has_gpus_with_one_index},
    {"Model", offsetof(struct summary_gpu, name)},
    {"Used by the job", offsetof(struct summary_gpu, used_by_job)},
    {"Card's mean use", offsetof(struct summary_gpu, mean_utilization_percent)},
    {"Use", offsetof(struct summary_gpu, peak_utilization_percent), summary_is_of_one_moment},
    {"SM activity", offsetof(struct summary_gpu, mean_sm_activity_percent)},
    {"Peak memory", offsetof(struct summary_gpu, peak_memory_bytes)},
    {"Capacity", offsetof(struct summary_gpu, memory_total_bytes)},
    {"Mean power", offsetof(struct summary_gpu, mean_watts)},
    {"Power", offsetof(struct summary_gpu, peak_watts), summary_is_of_one_moment},
    {"Hottest", offsetof(struct summary_gpu, peak_temperature_celsius)},
    {"Energy", offsetof(struct summary_gpu, joules)},
    {"PCIe sent", offsetof(struct summary_gpu, pcie_sent_bytes_per_second), lacks_gpu_use},
    {"PCIe received", offsetof(struct summary_gpu, pcie_received_bytes_per_second), lacks_gpu_use},
    {"NVLink sent", offsetof(struct summary_gpu, nvlink_sent_bytes_per_second), lacks_gpu_use},
    {"NVLink received", offsetof(struct summary_gpu, nvlink_received_bytes_per_second), lacks_gpu_use},
    {NULL},
};

static const struct column node_columns[] = {
    {"Host", offsetof(struct summary_node, host)},
    {"State", offsetof(struct summary_node, state)},
    {"Ranks", offsetof(struct summary_node, ranks)},
    {"Time", offsetof(struct summary_node, wall_seconds)},
    {"CPU use", offsetof(struct summary_node, job.cpu_percent)},
    {"Peak memory", offsetof(struct summary_node, job.peak_memory_bytes)},
    {"Read", offsetof(struct summary_node, job.read_bytes)},
    {"Written", offsetof(struct summary_node, job.written_bytes)},
    {"Energy", offsetof(struct summary_node, energy.job.joules)},
    {NULL},
};

static const struct column rank_columns[] = {
    {"Rank", offsetof(struct summary_rank, rank)},
    {"Host", offsetof(struct summary_rank, host)},
    {"State", offsetof(struct summary_rank, state)},
    {"Status", offsetof(struct summary_rank, exit_code)},
    {"Time", offsetof(struct summary_rank, wall_seconds)},
    {"CPU time", offsetof(struct summary_rank, cpu_seconds)},
    {"Waiting for ranks", offsetof(struct summary_rank, waiting_seconds)},
    {"Peak memory", offsetof(struct summary_rank, peak_memory_bytes)},
    {"First GPU", offsetof(struct summary_rank_gpu, index), .find = in_first_gpu},
    {"Its memory", offsetof(struct summary_rank_gpu, peak_memory_bytes), .find = in_first_gpu},
    {NULL},
};

static const struct column region_columns[] = {
    {"Region", offsetof(struct summary_region, name)},
    {"Calls", offsetof(struct summary_region, calls)},
    {"Time", offsetof(struct summary_region, seconds)},
    {"Balance of ranks", offsetof(struct summary_region, rank_balance)},
    {"Metered energy", offsetof(struct summary_region, joules)},
    {"Metered power", offsetof(struct summary_region, mean_watts)},
    {"Job's energy", offsetof(struct summary_region, job_joules)},
    {"Cores busy", offsetof(struct summary_region, mean_cores)},
    {"GPU use", offsetof(struct summary_region, mean_gpu_percent)},
    {"Peak memory", offsetof(struct summary_region, peak_memory_bytes)},
    {NULL},
};

static const struct column count_columns[] = {
    {"Work", offsetof(struct summary_count, name)},
    {"Total", offsetof(struct summary_count, total)},
    {"Rates over", offsetof(struct summary_count, region), .unknown = "the whole run"},
    {"Each second", offsetof(struct summary_count, per_second)},
    {"Metered energy for each", offsetof(struct summary_count, joules_per_unit)},
    {"Job's energy for each", offsetof(struct summary_count, job_joules_per_unit)},
    {NULL},
};

static const struct column result_columns[] = {
    {"Result", offsetof(struct summary_result, name)},
    {"Value", offsetof(struct summary_result, value), .is_always_shown = true},
    {NULL},
};

static const struct column round_columns[] = {
    {"Round", offsetof(struct summary_round, round)},
    {"State", offsetof(struct summary_round, state)},
    {"Status", offsetof(struct summary_round, exit_code)},
    {"Time", offsetof(struct summary_round, wall_seconds)},
    {"CPU use", offsetof(struct summary_round, job.cpu_percent)},
    {"GPU use", offsetof(struct summary_round, mean_gpu_percent)},
    {"Peak memory", offsetof(struct summary_round, job.peak_memory_bytes)},
    {"Metered energy", offsetof(struct summary_round, energy.metered.joules)},
    {"Job's energy", offsetof(struct summary_round, energy.job.joules)},
    {NULL},
};

static const struct column program_columns[] = {
    {"Program", offsetof(struct summary_program, name)},
    {"Processes seen", offsetof(struct summary_program, processes)},
    {"CPU time", offsetof(struct summary_program, cpu_seconds)},
    {"Largest process", offsetof(struct summary_program, peak_memory_bytes)},
    {NULL},
};

static const struct column left_running_columns[] = {
    {"Program", offsetof(struct summary_left_running, name)},
    {"Host", offsetof(struct summary_left_running, host)},
    {"PID", offsetof(struct summary_left_running, pid)},
    {NULL},
};

static const struct list_table regions = {"regions", "Regions", summary_region_type, region_columns},
                               counts = {"counts", "Counts", summary_count_type, count_columns},
                               results = {"results", "Results", summary_result_type, result_columns},
                               rounds = {"rounds", "Rounds", summary_round_type, round_columns, urgency_of_round},
                               gpus = {"gpus", "GPUs", summary_gpu_type, gpu_columns, urgency_of_gpu, true},
                               nodes = {"nodes", "Nodes", summary_node_type, node_columns, urgency_of_node, true},
                               ranks = {"ranks", "Ranks", summary_rank_type, rank_columns, urgency_of_rank, true},
                               programs = {"programs", "Processes", summary_program_type, program_columns},
                               left_running = {"left_running",       "Left running",     summary_left_running_type,
                                               left_running_columns, urgency_of_process, true};

static struct value value_in(const struct list_table *kind, const struct column *column, const void *item)
{
    return column->find ? column->find(item, column->offset) : value_at(kind->type(), item, column->offset);
}

/* Returns a value without a field if the column has nothing to show. */
static struct value first_known(const struct list_table *kind, const struct column *column, const struct list *list)
{
    for (size_t i = 0; i < list->count && i < MAX_ROWS; i++) {
        struct value value = value_in(kind, column, list_item(list, kind->type(), i));
        if (value.field && (value_is_known(value) || column->is_always_shown))
            return value;
    }
    return (struct value){0};
}

/* Keeps the list's order if all its items fit. */
static size_t choose_items(const struct summary *summary, const struct list_table *kind, const struct list *list,
                           const void *chosen[MAX_ROWS])
{
    size_t count = 0;
    bool must_choose = list->count > MAX_ROWS && kind->urgency_of;
    for (enum urgency urgency = URGENCY_CULPRIT_RANK; urgency <= URGENCY_NONE; urgency++) {
        for (size_t i = 0; i < list->count && count < MAX_ROWS; i++) {
            const void *item = list_item(list, kind->type(), i);
            if (urgency == (must_choose ? kind->urgency_of(summary, item) : URGENCY_NONE))
                chosen[count++] = item;
        }
    }
    return count;
}

static void add_note(struct detail_table *table, char *note)
{
    *ARRAY_PUSH(table->notes) = note;
}

static void word_unknown_cells(struct detail_table *table, const char *words)
{
    ARRAY_EACH (row, table->rows) {
        struct detail_cell *cell = &row->cells.items[row->cells.count - 1];
        if (cell->is_unknown) {
            buffer_free(&cell->text);
            *cell = (struct detail_cell){0};
            buffer_add(&cell->text, words);
        }
    }
}

static void add_list(struct detail_tables *tables, const struct summary *summary, const struct list_table *kind,
                     struct list list)
{
    const void *items[MAX_ROWS];
    size_t count = choose_items(summary, kind, &list, items);
    struct detail_table table = {count > ROWS_IN_VIEW && kind->grows_with_nodes ? DETAIL_LONG_LIST : DETAIL_LIST,
                                 kind->anchor, kind->title};
    for (size_t i = 0; i < count; i++)
        detail_table_add_row(&table, NULL);
    for (const struct column *column = kind->columns; column->heading; column++) {
        struct value example = first_known(kind, column, &list);
        if (!example.field || (column->is_wanted && !column->is_wanted(summary)))
            continue;
        *ARRAY_PUSH(table.columns) = (struct detail_column){column->heading, example.field->kind == FIELD_FIGURE ||
                                                                                 figure_known(value_figure(example))};
        for (size_t i = 0; i < count; i++)
            detail_row_add_value(&table.rows.items[i], value_in(kind, column, items[i]),
                                 summary->run.factors.price_unit);
        if (column->unknown)
            word_unknown_cells(&table, column->unknown);
    }
    if (list.count > count)
        add_note(&table, xformat("The JSON report has %zu more.", list.count - count));
    double unsampled = summary->job.unsampled_cpu_seconds.value;
    if (kind == &programs && unsampled > 0.1 + 0.01 * summary->job.cpu_seconds.value)
        add_note(&table, xformat("These figures are lower bounds. Samples missed another %s of CPU time, in short "
                                 "processes and at the ends of others.",
                                 format_duration(unsampled).text));
    detail_tables_add(tables, &table);
}

/* Each table above has the name of its list in the summary. */
#define ADD_LIST(tables, summary, name) \
    add_list(tables, summary, &(name), (struct list){(summary)->name.items, (summary)->name.count})

void lists_add_marks(struct detail_tables *tables, const struct summary *summary)
{
    ADD_LIST(tables, summary, results);
    ADD_LIST(tables, summary, regions);
    ADD_LIST(tables, summary, counts);
    ADD_LIST(tables, summary, rounds);
}

void lists_add_members(struct detail_tables *tables, const struct summary *summary)
{
    ADD_LIST(tables, summary, gpus);
    if (summary->nodes.count > 1)
        ADD_LIST(tables, summary, nodes);
    if (summary->ranks.count > 1 && !summary->run.source)
        ADD_LIST(tables, summary, ranks);
    ADD_LIST(tables, summary, programs);
    ADD_LIST(tables, summary, left_running);
}
