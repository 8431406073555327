/* Reads nvidia-smi pmon, which has a row for each process. A GPU's readings are the sums of its rows in one sample. */
#include "import/gpu_log/forms.h"
#include "import/gpu_log/line_start.h"
#include "import/gpu_log/pmon/line.h"
#include "model/names.h"

#include <string.h>

/* No GPU runs so many at once, and it bounds the memory. */
#define MAX_PROCESSES 1024
/* A time that a script puts before each line may turn to the next second within one sample. */
#define LONGEST_SAMPLE_SECONDS 1.5
/* Without a header, fewer lines could have the shape of pmon's rows by chance. */
#define MIN_ROWS_WITHOUT_HEADER 3
/* Such rows are only looked for to say what the file lacks, which is not worth a long search. */
#define MAX_LINES_WITHOUT_HEADER 1000

static const enum log_field summed[] = {LOG_UTILIZATION, LOG_MEMORY_ACTIVITY, LOG_ENCODER, LOG_DECODER,
                                        LOG_MEMORY_USED};

struct process {
    int gpu;
    long pid;
    char type;
    bool follows_header, has_own_time;
    long line, date_line;
    double time, date_above;
    double values[COUNT_OF(summed)]; /* A value is NAN where the cell is broken or the log has no such column. */
};

struct pmon {
    bool has_started, follows_header, has_processes, ends_within_line;
    struct pmon_layout layout;
    struct log_label first_label; /* The headers have this label. */
    struct log_line_starts starts;
    /* A dash means that a process did no work, or else that the GPU cannot tell, as with MIG. Only a number in the
     * column shows which. */
    bool is_measured[COUNT_OF(summed)];
    ARRAY(struct process) rows, rows_before; /* These are the rows not yet given, and those of the sample before. */
    size_t processes_before[PMON_MOST_GPUS]; /* Each GPU's sample before had so many rows. */
};

static int place_of(enum log_field field)
{
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        if (summed[i] == field)
            return (int)i;
    return -1;
}

static void note_measured(struct pmon *pmon, const struct pmon_line *line)
{
    pmon->has_processes = pmon->has_processes || line->pid != PMON_NO_PROCESS;
    for (size_t i = 0; i < line->count && i < pmon->layout.count; i++) {
        int place = line->has_number[i] ? place_of(pmon->layout.columns[i].field) : -1;
        if (place >= 0)
            pmon->is_measured[place] = true;
    }
}

/* The first header also fits the rows above it. */
static bool find_first_header(const struct import_file *file, struct pmon_layout *layout)
{
    if (!pmon_may_have_header(file->head))
        return false;
    struct line_reader *lines = line_reader_open_text(file->head);
    for (char *line; !layout->count && line_reader_next(lines, &line, &(struct error){0}) > 0;)
        pmon_read_header(layout, line);
    line_reader_close(lines);
    return layout->count > 0;
}

/* Returns 1 or -1. */
static int read_start(struct log_rows *rows, char *text, const struct pmon_line *line, struct process *process,
                      struct error *err)
{
    struct pmon *pmon = rows->state;
    struct log_row row;
    log_row_clear(&row);
    text[line->start_size] = '\0';
    int status = log_read_line_start(rows, &pmon->starts, line->time ? line->time : text, &row, err);
    process->time = row.time;
    return status < 0 ? -1 : 1;
}

static int read_values(struct log_rows *rows, const struct pmon *pmon, const struct pmon_line *line, double *values,
                       struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        values[i] = NAN;
    if (line->count < pmon->layout.count) {
        parse_error_note(&rows->skipped, rows->line, "it has %zu readings, but the header names %zu", line->count,
                         pmon->layout.count);
        return 0;
    }
    for (size_t i = 0; i < line->count; i++) {
        const struct log_column *column = &pmon->layout.columns[i];
        int place = place_of(column->field);
        if (place < 0)
            continue;
        struct log_row cell;
        cell.fields = 0;
        if (line->has_number[i] && log_rows_read_cell(rows, &cell, line->cells[i], column, ',', err) < 0)
            return -1;
        values[place] = line->has_number[i] ? log_row_value(&cell, column->field) : 0;
    }
    return 0;
}

static int take_other_line(struct log_rows *rows, struct pmon *pmon, const char *text, struct error *err)
{
    if (pmon_read_header(&pmon->layout, text)) {
        pmon->follows_header = true;
        struct log_label label = log_label_before(text, strchr(text, '#'));
        return log_check_label(rows, &pmon->first_label, &label, err);
    }
    if (!rows->clock.has_started && log_rows_note_other_line(rows, text))
        pmon->follows_header = true;
    return 0;
}

/* Adds a process to `rows`. Returns 1, 0 at the end, or -1. */
static int read_process(struct log_rows *rows, struct pmon *pmon, struct error *err)
{
    char *text;
    int status;
    while ((status = log_rows_next_line(rows, &text, err)) > 0) {
        struct pmon_line line;
        pmon->ends_within_line = !line_reader_line_was_ended(rows->file->lines);
        if (!pmon_read_line(&line, &pmon->layout, text)) {
            if (take_other_line(rows, pmon, text, err) < 0)
                return -1;
            continue;
        }
        if (pmon->ends_within_line && !line.has_command) {
            parse_error_note(&rows->cut_off, rows->line, "it is cut off");
            continue;
        }
        if (line.gpu < 0) {
            parse_error_note(&rows->skipped, rows->line, "other text has run into its GPU's number");
            continue;
        }
        /* Such a line is more likely the job's own than the first of a GPU. */
        if (!line.count && !pmon->processes_before[line.gpu])
            continue;
        struct process *process = ARRAY_PUSH(pmon->rows);
        *process = (struct process){line.gpu,   line.pid,        line.type, pmon->follows_header, line.time != NULL,
                                    rows->line, rows->date_line, NAN,       rows->date_above};
        pmon->follows_header = false;
        note_measured(pmon, &line);
        if (read_values(rows, pmon, &line, process->values, err) < 0)
            return -1;
        return read_start(rows, text, &line, process, err);
    }
    return status;
}

/* Gives its place among the first `count` rows, or `count`. */
static size_t find_process(const struct process *rows, size_t count, const struct process *process)
{
    size_t place = 0;
    while (place < count && (rows[place].pid != process->pid || rows[place].type != process->type))
        place++;
    return place;
}

/* The first `count` rows have shown no end of a sample. Gives how many make one if the next row shows that, or 0. */
static size_t find_end_of_sample(const struct pmon *pmon, size_t count)
{
    const struct process *first = pmon->rows.items, *next = first + count;
    double step = fabs(next->time - first->time);
    if (next->gpu != first->gpu || next->pid == PMON_NO_PROCESS || first->pid == PMON_NO_PROCESS ||
        count == MAX_PROCESSES || step > (next->has_own_time ? 0 : LONGEST_SAMPLE_SECONDS))
        return count;
    size_t place = find_process(first, count, next);
    if (place == count)
        return next->follows_header && !next->has_own_time ? count : 0;
    /* Where one job follows another, the rows of its first sample come right after those of the other's last. */
    size_t before = pmon->rows_before.count;
    bool follows_other_job = place && find_process(pmon->rows_before.items, before, first) < before &&
                             find_process(pmon->rows_before.items, before, first + place) == before;
    return follows_other_job ? place : count;
}

static void add_up(const struct pmon *pmon, size_t count, struct log_row *row)
{
    const struct process *first = pmon->rows.items;
    row->line = first->line;
    row->follows_header = first->follows_header;
    row->time = first->time;
    row->date_above = first->date_above;
    row->date_line = first->date_line;
    row->gpu.index = first->gpu;
    for (size_t i = 0; i < COUNT_OF(summed); i++) {
        double sum = 0;
        for (size_t process = 0; process < count; process++)
            sum += first[process].values[i];
        /* Processes that run side by side each count the same time. */
        if (!isnan(sum))
            log_row_set(row, summed[i], summed[i] != LOG_MEMORY_USED && sum > 100 ? 100 : sum);
    }
}

static void drop_sample(struct pmon *pmon, size_t count)
{
    pmon->processes_before[pmon->rows.items->gpu] = pmon->rows_before.count = count;
    ARRAY_RESERVE(pmon->rows_before, count);
    memcpy(pmon->rows_before.items, pmon->rows.items, count * sizeof(struct process));
    pmon->rows.count -= count;
    memmove(pmon->rows.items, pmon->rows.items + count, pmon->rows.count * sizeof(struct process));
}

/* Gives how many rows are left for a last sample. One that lost some of them would have sums that are too low. */
static size_t last_sample(struct log_rows *rows, const struct pmon *pmon)
{
    size_t count = pmon->rows.count;
    if (!count || !pmon->ends_within_line || count >= pmon->processes_before[pmon->rows.items->gpu])
        return count;
    parse_error_note(&rows->cut_off, rows->line, "it is cut off");
    return 0;
}

static int refuse_without_header(const struct log_rows *rows, struct error *err)
{
    error_set(err, "%s has rows of nvidia-smi pmon, but not the header that names their columns", rows->file->name);
    return error_advise(err, 0,
                        "Put the line '# gpu pid type ...' above them, as pmon writes it with the same options.");
}

static int finish(struct log_rows *rows, struct error *err)
{
    const struct pmon *pmon = rows->state;
    for (size_t i = 0; i < COUNT_OF(summed); i++) {
        if (!pmon->has_processes || pmon->is_measured[i])
            continue;
        rows->withdrawn_fields |= (uint64_t)1 << summed[i];
        rows->good_cells[summed[i]] = 0;
    }
    return log_check_line_starts(rows, &pmon->starts, err);
}

static int next_row(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct pmon *pmon = rows->state;
    if (!pmon->has_started)
        find_first_header(rows->file, &pmon->layout);
    pmon->has_started = true;
    if (!pmon->layout.count)
        return refuse_without_header(rows, err);
    size_t count = 0;
    for (size_t checked = 0; !count; checked++) {
        int status = checked < pmon->rows.count ? 1 : read_process(rows, pmon, err);
        if (status < 0)
            return -1;
        count = status == 0 ? last_sample(rows, pmon) : checked ? find_end_of_sample(pmon, checked) : 0;
        if (status == 0 && !count)
            return finish(rows, err);
    }
    add_up(pmon, count, row);
    drop_sample(pmon, count);
    return 1;
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct pmon *pmon = rows->state;
    for (size_t i = 0; i < pmon->layout.count; i++)
        if (pmon->layout.columns[i].field == LOG_UTILIZATION && !rows->good_cells[LOG_UTILIZATION])
            run_warn(run,
                     "%s has no number under sm, so the GPU's use is unknown. It did no work, or cannot tell, as "
                     "with MIG.",
                     name);
}

static void close_pmon(struct log_rows *rows)
{
    struct pmon *pmon = rows->state;
    free(pmon->rows.items);
    free(pmon->rows_before.items);
}

static bool has_rows_without_header(const struct import_file *file)
{
    struct line_reader *lines = line_reader_open_text(file->head);
    struct pmon_line row;
    int rows = 0;
    for (char *line; rows < MIN_ROWS_WITHOUT_HEADER && line_reader_number(lines) < MAX_LINES_WITHOUT_HEADER &&
                     line_reader_next(lines, &line, &(struct error){0}) > 0;)
        rows += !strpbrk(line, ",;|") && pmon_read_line(&row, &(struct pmon_layout){0}, line) && row.count &&
                row.has_command;
    line_reader_close(lines);
    return rows == MIN_ROWS_WITHOUT_HEADER;
}

static bool owns(const struct import_file *file)
{
    return find_first_header(file, &(struct pmon_layout){0}) || has_rows_without_header(file);
}

const struct log_form log_pmon_form = {
    .source = SOURCE_PMON_LOG,
    .program = "nvidia-smi",
    .default_interval = 1,
    .owns = owns,
    .state_size = sizeof(struct pmon),
    .next = next_row,
    .warn = warn,
    .close = close_pmon,
};
