#include "import/gpu_log/screens/terminal_capture.h"

#include "import/gpu_log/screens/terminal.h"

struct log_capture {
    struct terminal terminal;
    struct buffer text;
    size_t played;
    int next_row, end_row;
    char line[TERMINAL_COLUMNS + 1];
};

struct log_capture *log_capture_open(const struct import_file *file)
{
    return terminal_is_taken_over(file->head) ? xcalloc(1, sizeof(struct log_capture)) : NULL;
}

/* Returns 1, 0 at the end, or -1. */
static int play_next_frame(struct log_capture *capture, struct log_rows *rows, struct error *err)
{
    for (;;) {
        const char *text = buffer_text(&capture->text), *rest = text + capture->played;
        bool is_whole = terminal_play(&capture->terminal, &rest);
        capture->played = (size_t)(rest - text);
        if (is_whole)
            return 1;
        buffer_drop_front(&capture->text, capture->played);
        capture->played = 0;
        int status = line_reader_next_part(rows->file->lines, &capture->text, err);
        if (status <= 0)
            return status < 0 ? -1 : terminal_finish(&capture->terminal);
        log_rows_note_place(rows);
    }
}

int log_capture_next_line(struct log_capture *capture, struct log_rows *rows, char **line, struct error *err)
{
    while (capture->next_row == capture->end_row) {
        int status = play_next_frame(capture, rows, err);
        if (status <= 0)
            return status;
        capture->next_row = capture->terminal.frame_start;
        capture->end_row = capture->terminal.frame_end;
    }
    terminal_copy_row(&capture->terminal, capture->next_row++, capture->line);
    *line = capture->line;
    return 1;
}

void log_capture_close(struct log_capture *capture)
{
    if (capture)
        buffer_free(&capture->text);
    free(capture);
}
