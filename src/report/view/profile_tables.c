#include "report/view/profile_tables.h"

#include "base/text.h"
#include "report/view/profile_choice.h"
#include "report/view/profile_words.h"

#define LEAST_PERCENT 1

static struct detail_cell *push_cell(struct detail_table *table)
{
    struct detail_row *row = &table->rows.items[table->rows.count - 1];
    struct detail_cell *cell = ARRAY_PUSH(row->cells);
    cell->is_number = table->columns.items[row->cells.count - 1].is_number;
    return cell;
}

static struct buffer *add_cell(struct detail_table *table)
{
    return &push_cell(table)->text;
}

static void add_columns(struct detail_table *table, const struct detail_column *columns)
{
    for (; columns->heading; columns++)
        *ARRAY_PUSH(table->columns) = *columns;
}

static void add_place(struct detail_table *table, const char *function, const char *file, int line, const char *program)
{
    struct detail_cell *name = push_cell(table);
    name->function_file = function ? text_or(file, "") : NULL;
    profile_append_function(&name->text, text_or(function, ""));
    profile_append_source(add_cell(table), file ? text_basename(file) : NULL, line);
    buffer_add(add_cell(table), text_or(program, function ? "your own" : ""));
}

static void drop_empty_columns(struct detail_table *table)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        bool is_empty = true;
        ARRAY_EACH (row, table->rows)
            is_empty &= !row->cells.items[i].text.size && !row->cells.items[i].is_number;
        ARRAY_EACH (row, table->rows) {
            if (is_empty)
                buffer_free(&row->cells.items[i].text);
            else
                row->cells.items[kept] = row->cells.items[i];
        }
        if (!is_empty)
            table->columns.items[kept++] = table->columns.items[i];
    }
    table->columns.count = kept;
    ARRAY_EACH (row, table->rows)
        row->cells.count = kept;
}

static void add_note(struct detail_table *table, const struct summary *summary, bool has_shares, const char *more)
{
    struct buffer note = {0};
    buffer_add(&note, "The whole run, from ");
    profile_append_samples(&note, summary, has_shares);
    buffer_printf(&note, ". %s", more);
    *ARRAY_PUSH(table->notes) = buffer_take(&note);
}

static void add_hotspots(struct detail_tables *tables, const struct summary *summary,
                         const struct profile_choice *choice)
{
    static const struct detail_column columns[] = {{"Share", true}, {"Function"},     {"Hottest line"},
                                                   {"Program"},     {"Library call"}, {NULL}};
    struct detail_table table = {DETAIL_LIST, "hotspots", "Hottest functions"};
    add_columns(&table, columns);
    for (const struct summary_hotspot *row = choice->hotspots; row < choice->hotspots + choice->hotspot_count; row++) {
        detail_table_add_row(&table, NULL);
        buffer_printf(add_cell(&table), "%.0f%%", profile_share(&summary->profile, row));
        add_place(&table, row->function, row->file, row->line, row->program);
        profile_append_callee(add_cell(&table), row);
    }
    add_note(&table, summary, true, "A function's share includes the libraries that it called.");
    drop_empty_columns(&table);
    detail_tables_add(tables, &table);
}

static void add_waits(struct detail_tables *tables, const struct summary *summary, const struct profile_choice *choice)
{
    static const struct detail_column columns[] = {{"Time", true}, {"Kind"},    {"Target"}, {"Function"},
                                                   {"Line"},       {"Program"}, {NULL}};
    struct detail_table table = {DETAIL_LIST, "waits", "Longest waits"};
    add_columns(&table, columns);
    for (const struct summary_wait *row = choice->waits; row < choice->waits + choice->wait_count; row++) {
        detail_row_add_quantity(detail_table_add_row(&table, NULL), UNIT_SECONDS, profile_wait_seconds(row));
        buffer_add(add_cell(&table), wait_kind_name(row->kind));
        profile_append_target(add_cell(&table), row);
        add_place(&table, row->function, row->file, row->line, row->program);
    }
    add_note(&table, summary, false, "Times are summed over threads. Idle pools and waiting shells are left out.");
    drop_empty_columns(&table);
    detail_tables_add(tables, &table);
}

void profile_tables_add(struct detail_tables *tables, const struct summary *summary)
{
    struct profile_choice choice = profile_choose(summary, MAX_PROFILE_ROWS, LEAST_PERCENT);
    add_hotspots(tables, summary, &choice);
    add_waits(tables, summary, &choice);
}

static void add_waiter(struct detail_table *table, const struct finding_waiter *waiter)
{
    detail_table_add_row(table, NULL);
    buffer_add(add_cell(table), text_or(waiter->who, ""));
    struct buffer *place = add_cell(table);
    profile_append_function(place, text_or(waiter->function, ""));
    if (waiter->file) {
        buffer_add(place, " (");
        profile_append_source(place, text_basename(waiter->file), waiter->line);
        buffer_add(place, ")");
    }
    if (waiter->call)
        buffer_printf(place, "%s%s", place->size ? " through " : "", waiter->call);
    buffer_add(add_cell(table), text_or(waiter->awaited, "nothing (ended)"));
    buffer_printf(add_cell(table), "%s%s", text_or(waiter->holder, waiter->awaited ? "unknown" : ""),
                  waiter->holder && waiter->in_cycle ? " (deadlock)" : "");
}

void profile_tables_add_hang(struct detail_tables *tables, const struct summary *summary)
{
    static const struct detail_column columns[] = {{"Who"}, {"Where"}, {"Waits for"}, {"Held by"}, {NULL}};
    struct detail_table table = {DETAIL_LIST, "waiters", "Who waits for whom"};
    add_columns(&table, columns);
    ARRAY_EACH (finding, summary->findings)
        ARRAY_EACH (waiter, finding->waiters)
            add_waiter(&table, waiter);
    *ARRAY_PUSH(table.notes) = xstrdup("The waits during the hang, with the likeliest cause first.");
    detail_tables_add(tables, &table);
}
