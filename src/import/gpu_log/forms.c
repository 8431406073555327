#include "import/gpu_log/forms.h"

/* A tie goes to the earlier form. The table comes last, since it takes the most shapes. */
static const struct log_form *const forms[] = {
    &log_pmon_form, &log_screens_form, &log_dcgmi_form, &log_tegrastats_form, &log_table_form,
};

long log_count_rows_in_head(const struct log_form *form, const struct import_file *file)
{
    struct import_file head = *file;
    head.lines = line_reader_open_text(file->head);
    struct log_rows rows;
    struct log_row row;
    long count = 0;
    log_rows_open(&rows, form, &head);
    while (log_rows_next(&rows, &row, &(struct error){0}) > 0)
        count += row.fields != 0;
    log_rows_close(&rows);
    line_reader_close(head.lines);
    return count;
}

/* A job's output often has one screen of nvidia-smi above a log of another form. */
const struct log_form *log_form_of(const struct import_file *file)
{
    const struct log_form *best = NULL;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i]->owns(file) &&
            (!best || log_count_rows_in_head(forms[i], file) > log_count_rows_in_head(best, file)))
            best = forms[i];
    /* A job's own lines can have this form, so it never outweighs another. */
    return best || !log_named_cells_form.owns(file) ? best : &log_named_cells_form;
}
