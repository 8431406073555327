/* Reads nvidia-smi's own screens, as nvidia-smi -l, a shell loop or watch writes them. */
#include "base/text.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/labels.h"
#include "import/gpu_log/screens/line.h"
#include "import/gpu_log/screens/terminal_capture.h"
#include "model/names.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* nvidia-smi writes these after its date. */
#define BLANKS_AFTER_DATE 7
#define TITLE "| NVIDIA-SMI "
#define NO_HANDLE "Unable to determine the device handle"
/* The table of 16 GPUs takes at most so many lines. */
#define LONGEST_GPU_TABLE 70

static const struct log_column columns[SCREEN_READING_COUNT] = {
    [SCREEN_TEMPERATURE] = {LOG_TEMPERATURE, DIMENSION_TEMPERATURE, .name = "Temp"},
    [SCREEN_POWER] = {LOG_POWER, DIMENSION_POWER, .name = "Pwr:Usage"},
    [SCREEN_POWER_LIMIT] = {LOG_POWER_LIMIT, DIMENSION_POWER, .name = "Cap"},
    [SCREEN_MEMORY_USED] = {LOG_MEMORY_USED, DIMENSION_BYTES, .name = "Memory-Usage"},
    [SCREEN_MEMORY_TOTAL] = {LOG_MEMORY_TOTAL, DIMENSION_BYTES, .name = "Memory-Usage"},
    [SCREEN_UTILIZATION] = {LOG_UTILIZATION, DIMENSION_PERCENT, .name = "GPU-Util"},
};

/* A job may print dates of the same shape as nvidia-smi's, so the likeliest one before a screen counts. */
enum date_kind {
    NO_DATE,
    DATE_AFTER_TEXT,
    OWN_DATE
};

struct screens {
    bool has_started;
    struct log_capture *capture;
    char *line, *rest; /* `rest` is NULL once the line has no more parts. */
    struct screen_part part;

    enum date_kind next_date_kind;
    char next_date[sizeof("Tue Mar 17 09:00:00 2026")];
    bool has_dates, has_titles;
    struct parse_error lost_gpus;
    long count; /* Readings that do not name their GPU each count as a screen. */

    /* These describe the current screen. */
    double time;
    bool is_new;
    int last_index;

    /* These describe the GPU whose readings come next. `gpu_line` is 0 if none does. */
    struct log_identity gpu;
    long gpu_line;
    struct log_label label, first_label;
};

static void note_date(struct screens *screens, char *line, size_t length)
{
    size_t blanks = 0;
    for (; length && line[length - 1] == ' '; length--)
        blanks++;
    char *date = length && isdigit((unsigned char)line[length - 1]) ? screen_find_date(line, length) : NULL;
    enum date_kind kind = date == line || blanks == BLANKS_AFTER_DATE ? OWN_DATE : DATE_AFTER_TEXT;
    if (!date || kind < screens->next_date_kind)
        return;
    screens->next_date_kind = kind;
    text_copy(screens->next_date, (size_t)(line + length - date) + 1, date);
}

static void start_screen(struct log_rows *rows, struct screens *screens)
{
    screens->time = NAN;
    if (screens->next_date_kind >= (screens->has_dates || !rows->count ? DATE_AFTER_TEXT : OWN_DATE))
        screens->time = log_read_time(&rows->clock, screens->next_date, 0).value;
    screens->has_dates = screens->has_dates || !isnan(screens->time);
    screens->next_date_kind = NO_DATE;
    screens->is_new = true;
    screens->last_index = -1;
}

static void forget_gpu(struct screens *screens, struct parse_error *parse_error)
{
    if (screens->gpu_line)
        parse_error_note(parse_error, screens->gpu_line, "the readings of GPU %d are broken or missing",
                         screens->gpu.index);
    screens->gpu_line = 0;
}

/* A job's own output may end like a label, but not before both lines of a GPU. */
static int check_label(const struct log_rows *rows, struct screens *screens, struct error *err)
{
    struct log_label label = log_label_before(screens->line, screens->part.start);
    return text_equal(label.text, screens->label.text) ? log_check_label(rows, &screens->first_label, &label, err) : 0;
}

static void take_gpu(struct log_rows *rows, struct screens *screens)
{
    const struct screen_part *part = &screens->part;
    forget_gpu(screens, &rows->skipped);
    /* Without its title, a screen starts where the GPUs do. */
    if (part->index <= screens->last_index)
        start_screen(rows, screens);
    screens->gpu.index = screens->last_index = part->index;
    text_copy(screens->gpu.name, sizeof(screens->gpu.name), part->name);
    text_copy(screens->gpu.bus_id, sizeof(screens->gpu.bus_id), part->bus_id);
    screens->gpu_line = rows->line;
    screens->label = log_label_before(screens->line, part->start);
}

/* A time before each line counts where the screens have no dates. A pipe may have delayed it. */
static int find_time(struct log_rows *rows, const struct screens *screens, double *time, struct error *err)
{
    const char *text = screens->line;
    *time = screens->time;
    if (screens->has_dates || *text == '|')
        return 0;
    struct cell_value read = log_take_time(&rows->clock, &text);
    *time = read.value;
    return read.status == CELL_AMBIGUOUS ? log_rows_refuse_cell(rows, screens->line, read.problem, err) : 0;
}

static int take_readings(struct log_rows *rows, struct screens *screens, struct log_row *row, struct error *err)
{
    if (screens->gpu_line)
        row->gpu = screens->gpu;
    else if (screens->next_date_kind != NO_DATE)
        start_screen(rows, screens);
    if (screens->part.is_lost)
        parse_error_note(&screens->lost_gpus, rows->line, "nvidia-smi says 'GPU is lost'");
    row->follows_header = screens->is_new;
    screens->count += screens->is_new || !screens->gpu_line;
    screens->is_new = false;
    screens->gpu_line = 0;
    if (check_label(rows, screens, err) < 0 || find_time(rows, screens, &row->time, err) < 0)
        return -1;
    for (size_t i = 0; i < SCREEN_READING_COUNT; i++)
        if (log_rows_read_cell(rows, row, screens->part.readings[i], &columns[i], ',', err) < 0)
            return -1;
    return 1;
}

static void note_other_line(struct log_rows *rows, struct screens *screens, char *line)
{
    /* The next readings after a rule between two GPUs are the second one's. */
    if (screens->gpu_line && strstr(line, "----+----"))
        forget_gpu(screens, &rows->skipped);
    /* Most drivers write this in place of the GPU, or of the whole screen. */
    if (*line != '|' && *line != '+' && strstr(line, NO_HANDLE))
        parse_error_note(&screens->lost_gpus, rows->line, "nvidia-smi says '%s'", NO_HANDLE);
    note_date(screens, line, strlen(line));
    if (!screens->has_dates && *line != '|' && *line != '+' && log_rows_note_other_line(rows, line))
        screens->is_new = true;
}

/* Returns 1, 0 at the end, or -1. A line holds several parts where `echo $(nvidia-smi)` joined a screen's lines. */
static int next_part(struct log_rows *rows, struct screens *screens, struct error *err)
{
    while (!screens->rest || !screen_find_part(&screens->part, screens->rest)) {
        if (screens->rest && screens->rest == screens->line)
            note_other_line(rows, screens, screens->line);
        screens->rest = NULL;
        int status = screens->capture ? log_capture_next_line(screens->capture, rows, &screens->line, err)
                                      : log_rows_next_line(rows, &screens->line, err);
        if (status <= 0)
            return status;
        if (line_reader_line_follows_zeros(rows->file->lines)) {
            forget_gpu(screens, &rows->cut_off);
            screens->time = NAN;
        }
        screens->rest = screens->line;
    }
    screens->rest = screens->part.end;
    return 1;
}

static void take_title(struct log_rows *rows, struct screens *screens)
{
    const char *rule = memchr(screens->line, '+', (size_t)(screens->part.start - screens->line));
    if (rule)
        note_date(screens, screens->line, (size_t)(rule - screens->line));
    forget_gpu(screens, &rows->skipped);
    start_screen(rows, screens);
    screens->has_titles = true;
}

/* What tail leaves of a first screen has no date and lacks some GPUs, so the log starts with the next. */
static bool is_in_cut_screen(const struct log_rows *rows, const struct screens *screens)
{
    return !screens->has_titles && !rows->count && rows->line <= LONGEST_GPU_TABLE && screens->line[0] == '|' &&
           isnan(rows->date_above) && isnan(screens->time) && screens->next_date_kind == NO_DATE &&
           strstr(rows->file->head, "\n" TITLE);
}

static int next_row(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct screens *screens = rows->state;
    if (!screens->has_started)
        *screens = (struct screens){true, log_capture_open(rows->file), .time = NAN, .last_index = INT_MAX};
    int status;
    while ((status = next_part(rows, screens, err)) > 0) {
        if (screens->part.kind != SCREEN_TITLE && is_in_cut_screen(rows, screens))
            continue;
        if (screens->part.kind == SCREEN_READINGS)
            return take_readings(rows, screens, row, err);
        if (screens->part.kind == SCREEN_GPU)
            take_gpu(rows, screens);
        else
            take_title(rows, screens);
    }
    forget_gpu(screens, &rows->cut_off);
    /* Job scripts show a screen before the work and one after it, which say nothing of the time between. */
    rows->shows_no_loop = screens->count <= (screens->has_dates ? 2 : 1);
    return status;
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct screens *screens = rows->state;
    parse_error_warn(&screens->lost_gpus, run, name, "sample is of a GPU that was lost",
                     "samples are of a GPU that was lost");
}

static void close_screens(struct log_rows *rows)
{
    struct screens *screens = rows->state;
    log_capture_close(screens->capture);
    screen_part_free(&screens->part);
}

static bool owns(const struct import_file *file)
{
    if (strstr(file->head, TITLE))
        return true;
    /* Every line of readings has the likes of "60W / 70W |". */
    if (!strchr(file->head, '|') || !(strstr(file->head, " / ") || strstr(file->head, "\t/")))
        return false;
    /* Other makers' programs, such as hl-smi, copy the screen under a title of their own. */
    if (strstr(file->head, "-SMI Version"))
        return false;
    return log_count_rows_in_head(&log_screens_form, file) > 0;
}

const struct log_form log_screens_form = {
    .source = SOURCE_SMI_SCREENS,
    .program = "nvidia-smi",
    .owns = owns,
    .state_size = sizeof(struct screens),
    .next = next_row,
    .warn = warn,
    .close = close_screens,
};
