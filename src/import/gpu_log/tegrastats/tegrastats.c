/* The form of tegrastats: a line for each sample of a Jetson, in which each reading follows its name. */
#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/line_start.h"
#include "import/gpu_log/tegrastats/jetson_rails.h"
#include "import/numbers.h"
#include "model/names.h"

#include <string.h>

#define STAMP "00-00-0000 00:00:00"
/* A sensor reads this while its part of the chip is powered down. */
#define NO_TEMPERATURE "-256"

struct tegrastats {
    struct log_line_starts starts;
    uint64_t fields_before;
};

/* This is a row that is being read. */
struct reading {
    struct log_rows *rows;
    struct log_row *row;
    struct jetson_rails rails;
    char *rest;
};

/* tegrastats writes spaces, which a script or a spreadsheet may replace. */
static bool is_separator(char c)
{
    return c == ' ' || c == ',' || c == '\t' || c == ';' || c == '"';
}

static bool take(struct reading *in, char mark)
{
    bool is_there = *in->rest == mark;
    in->rest += is_there;
    return is_there;
}

/* Returns NAN if none follows. */
static double take_number(struct reading *in)
{
    char *start = in->rest, *end = start + (*start == '-');
    while (text_is_digit(*end) || *end == '.')
        end++;
    if (end == start)
        return NAN;
    char after = *end;
    *end = '\0';
    double number = cell_read_number(start, ' ').value;
    *end = after;
    in->rest = end;
    return number;
}

static void set(struct reading *in, enum log_field field, const char *name, double value, double least, double most)
{
    if (value >= least && value <= most)
        log_row_set(in->row, field, value);
    else if (!isnan(value))
        parse_error_note(&in->rows->bad_cells[field], in->rows->line, "%s is outside what a Jetson can show", name);
}

/* Reads the likes of "2274/6834MB". */
static void read_memory(struct reading *in, enum log_field field, const char *name)
{
    double used = take_number(in) * MIB, total = take(in, '/') ? take_number(in) * MIB : NAN;
    if (!take(in, 'M'))
        return;
    set(in, field, name, used, 0, total);
    if (field == LOG_SYSTEM_MEMORY && total > 0)
        log_row_set(in->row, LOG_SYSTEM_MEMORY_TOTAL, total);
}

/* Reads the likes of "@921", or "@[1300,0]" for each of the GPU's clusters, of which one is powered down. */
static double take_clock(struct reading *in)
{
    if (!take(in, '@'))
        return NAN;
    bool is_list = take(in, '[');
    double megahertz = take_number(in);
    while (is_list && take(in, ','))
        megahertz = fmax(megahertz, take_number(in));
    return megahertz >= 0 && (!is_list || take(in, ']')) ? megahertz * 1e6 : NAN;
}

static double take_percent(struct reading *in)
{
    double percent = take_number(in);
    return take(in, '%') ? percent : NAN;
}

/*
 * Reads the likes of "[9%@1190,off]", or "[9%,off]@1190" in early versions. Cores that are off are not there to be
 * used.
 */
static void read_cpus(struct reading *in)
{
    double cores = 0, percent = 0, hertz = 0;
    do {
        if (text_is_digit(*in->rest)) {
            cores++;
            percent += take_percent(in);
            hertz += take_clock(in);
        } else {
            in->rest += strspn(in->rest, "of");
        }
    } while (take(in, ','));
    if (!take(in, ']') || !cores)
        return;
    set(in, LOG_CPU_USE, "CPU", percent / cores, 0, 100);
    set(in, LOG_CPU_CLOCK, "the CPUs' clock", isnan(hertz) ? take_clock(in) : hertz / cores, 0, 50e9);
}

/*
 * Reads the likes of "5542mW/5310mW" or "5542/5310". What follows the first number is a mean or a peak since the start.
 */
static void read_rail(struct reading *in, int rail)
{
    double watts = take_number(in) / 1000;
    bool is_whole = take(in, '/') || (take(in, 'm') && take(in, 'W'));
    if (!is_whole || isnan(watts))
        return;
    if (watts < 0 || watts > 1000) {
        parse_error_note(&in->rows->bad_cells[LOG_MODULE_POWER], in->rows->line,
                         "%g W is outside what a Jetson can show", watts);
        return;
    }
    in->rails.found |= 1U << rail;
    in->rails.watts[rail] = watts;
}

static void read_temperature(struct reading *in)
{
    double degrees = text_starts_with(in->rest, NO_TEMPERATURE) ? NAN : take_number(in);
    if (take(in, 'C'))
        set(in, LOG_TEMPERATURE, "the GPU's temperature", degrees, -60, 200);
}

static inline bool is(const char *name, size_t length, const char *known)
{
    return length == strlen(known) && memcmp(name, known, length) == 0;
}

static void read_value(struct reading *in, const char *name, size_t length)
{
    int rail;
    if ((is(name, length, "CPU") || is(name, length, "cpu")) && take(in, '[')) {
        read_cpus(in);
    } else if (!text_is_digit(*in->rest) && *in->rest != '@') {
        return;
    } else if (is(name, length, "RAM")) {
        read_memory(in, LOG_SYSTEM_MEMORY, "RAM");
    } else if (is(name, length, "SWAP")) {
        read_memory(in, LOG_SWAP, "SWAP");
    } else if (is(name, length, "GR3D_FREQ") || is(name, length, "GR3D")) {
        set(in, LOG_UTILIZATION, "GR3D_FREQ", take_percent(in), 0, 100);
        set(in, LOG_CLOCK, "the GPU's clock", take_clock(in), 0, 50e9);
    } else if (is(name, length, "EMC_FREQ") || is(name, length, "EMC")) {
        /* Its load includes the CPUs' traffic, and reads 0 unless root runs tegrastats. */
        take_percent(in);
        set(in, LOG_MEMORY_CLOCK, "the memory's clock", take_clock(in), 0, 50e9);
    } else if ((rail = jetson_rail_named(name, length)) >= 0) {
        read_rail(in, rail);
    }
}

static void read_words(struct reading *in)
{
    while (*in->rest) {
        char *name = in->rest, *end = name;
        while (*end > '@' || (*end && *end != '@' && !is_separator(*end)))
            end++;
        size_t length = (size_t)(end - name);
        bool is_temperature = *end == '@';
        for (in->rest = end + is_temperature; is_separator(*in->rest);)
            in->rest++;
        if (is_temperature && (is(name, length, "GPU") || is(name, length, "gpu")))
            read_temperature(in);
        else if (!is_temperature && *name >= 'A')
            read_value(in, name, length);
    }
}

/* Every version starts with the likes of "RAM 2274/6834MB (lfb". */
static char *find_row(const char *text)
{
    for (char *ram = strstr(text, "RAM"); ram; ram = strstr(ram + 1, "RAM")) {
        const char *rest = ram + strlen("RAM");
        if (!is_separator(*rest++) || !text_is_digit(*rest))
            continue;
        rest += strspn(rest, DIGITS "/");
        if (text_starts_with(rest, "MB") && is_separator(rest[2]) && text_starts_with(rest + 3, "(lfb"))
            return ram;
    }
    return NULL;
}

static bool owns(const struct import_file *file)
{
    return find_row(file->head) != NULL;
}

/* Newer versions write their own time before the row, with the month first. */
static char *find_stamp(const char *line, char *ram)
{
    if ((size_t)(ram - line) < sizeof(STAMP))
        return NULL;
    char *stamp = ram - sizeof(STAMP);
    for (size_t i = 0; i < strlen(STAMP); i++)
        if (STAMP[i] == '0'   ? !text_is_digit(stamp[i])
            : STAMP[i] == ' ' ? !is_separator(stamp[i])
                              : stamp[i] != STAMP[i])
            return NULL;
    stamp[strlen("00-00-0000")] = ' ';
    return stamp;
}

static int read_start(struct log_rows *rows, struct log_row *row, char *line, char *ram, struct error *err)
{
    struct tegrastats *tegrastats = rows->state;
    char *stamp = find_stamp(line, ram);
    *ram = '\0';
    /* A script may write such a date too, with the day first. */
    if (stamp && !rows->clock.has_started)
        rows->clock.month_comes_first = strncmp(stamp, "13", 2) < 0;
    /* Only a launcher's label adds to what the stamp says. */
    bool has_label = stamp && *log_label_before(line, stamp).text;
    int status = log_read_line_start(rows, &tegrastats->starts, stamp && !has_label ? stamp : line, row, err);
    *ram = 'R';
    return status;
}

static void note_other_line(struct log_rows *rows, const char *line)
{
    if (!strstr(line, "GR3D") || !strstr(line, "CPU ["))
        log_rows_note_other_line(rows, line);
    else
        parse_error_note(line_reader_line_follows_zeros(rows->file->lines) ? &rows->cut_off : &rows->skipped,
                         rows->line, "it lacks the RAM that a row starts with");
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, struct log_row *row, char *line, struct error *err)
{
    struct tegrastats *tegrastats = rows->state;
    struct reading in = {rows, row, .rest = find_row(line)};
    if (!in.rest) {
        note_other_line(rows, line);
        return 0;
    }
    if (read_start(rows, row, line, in.rest, err) < 0)
        return -1;
    read_words(&in);
    if (!jetson_rails_apply(&in.rails, rows, row))
        return error_set(err, "%s, line %ld has the rails of a second board; give each board a file of its own",
                         rows->file->name, rows->line);
    if (!line_reader_line_was_ended(rows->file->lines) && tegrastats->fields_before & ~row->fields) {
        parse_error_note(&rows->cut_off, rows->line, "it seems cut off");
        return 0;
    }
    tegrastats->fields_before = row->fields;
    row->gpu.index = 0;
    return 1;
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    const struct tegrastats *tegrastats = rows->state;
    int status = log_rows_find_row(rows, row, take_line, err);
    return status ? status : log_check_line_starts(rows, &tegrastats->starts, err);
}

const struct log_form log_tegrastats_form = {
    .source = SOURCE_TEGRASTATS_LOG,
    .program = SENSOR_NAME_TEGRASTATS,
    .default_interval = 1,
    .is_of_one_chip = true,
    .owns = owns,
    .state_size = sizeof(struct tegrastats),
    .next = next,
};
