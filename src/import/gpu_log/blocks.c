#include "import/gpu_log/blocks.h"

#include <string.h>

#define BLOCK_ROWS 1024

void log_number_by_turn(struct log_samples *log)
{
    struct log_row *rows = log->block.items;
    size_t kept = 0, gpus = (size_t)log->turns.gpus;
    for (size_t start = 0, end; start < log->block.count; start = end) {
        end = start + 1;
        while (end < log->block.count && end - start < gpus &&
               !log_starts_turn(&log->turns, &rows[end], rows[end - 1].time))
            end++;
        bool is_last = end == log->block.count;
        if (is_last && end - start < gpus && !log->is_at_end) {
            log->rows_held = end - start;
            memmove(rows + kept, rows + start, log->rows_held * sizeof(*rows));
            break;
        }
        for (size_t i = start; i < end; i++) {
            if (end - start < gpus && !is_last) {
                bool is_beside_zeros = log->rows.cut_off.count < 2 * (long)gpus * log->rows.zeros.count;
                parse_error_note(is_beside_zeros ? &log->rows.cut_off : &log->rows.skipped, rows[i].line,
                                 "its turn lacks a row, so its GPU is unknown");
                continue;
            }
            rows[kept] = rows[i];
            if (!log_names_a_gpu(&rows[kept].gpu))
                rows[kept].gpu.index = (int)(i - start);
            kept++;
        }
    }
    log->block.count = kept;
}

static int read_row(struct log_samples *log, struct log_row *row, struct error *err)
{
    int status = log->is_at_end ? 0 : log_rows_next(&log->rows, row, err);
    log->is_at_end = status <= 0;
    if (status > 0 && log->clock == &log->rows.date_clock)
        row->time = row->date_above;
    return status;
}

int log_read_block(struct log_samples *log, struct error *err)
{
    if (log->rows_held)
        memmove(log->block.items, log->block.items + log->block.count, log->rows_held * sizeof(struct log_row));
    log->block.count = log->rows_held;
    log->rows_held = log->rows_given = 0;
    struct log_row row;
    int status = 1;
    while (log->block.count < BLOCK_ROWS && (status = read_row(log, &row, err)) > 0)
        *ARRAY_PUSH(log->block) = row;
    return status < 0 ? -1 : 0;
}

int log_next_row(struct log_samples *log, struct log_row *row, struct error *err)
{
    while (log->rows_given == log->block.count) {
        if (log->names_gpus || log->is_at_end)
            return read_row(log, row, err);
        if (log->turns.gpus == 1 && log->has_times) {
            int status = read_row(log, row, err);
            row->gpu.index = log_names_a_gpu(&row->gpu) ? row->gpu.index : 0;
            return status;
        }
        if (log_read_block(log, err) < 0)
            return -1;
        if (log->turns.gpus == 1 && !log->has_times && !log->rows.file->options->gpus &&
            log_check_later_rows(log->block.items, log->block.count, log->rows.file, err) < 0)
            return -1;
        log_number_by_turn(log);
    }
    *row = log->block.items[log->rows_given++];
    return 1;
}
