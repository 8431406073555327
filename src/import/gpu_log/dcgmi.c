/* The form of dcgmi dmon: a header of short tags, and a row for each entity. */
#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/line_start.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define LARGEST_INDEX 9999

static const struct log_unit percent = {"%", DIMENSION_PERCENT, 1}, ratio = {"fraction", DIMENSION_PERCENT, 100},
                             mebibytes = {"mib", DIMENSION_BYTES, MIB}, watts = {"w", DIMENSION_POWER, 1},
                             degrees = {"c", DIMENSION_TEMPERATURE, 1}, megahertz = {"mhz", DIMENSION_FREQUENCY, 1e6},
                             millijoules = {"mj", DIMENSION_AMOUNT, 1e-3}, amount = {"", DIMENSION_AMOUNT, 1},
                             mask = {"", DIMENSION_MASK, 1}, words = {"", DIMENSION_TEXT, 1};

/* Of two tags with one field, the later stands in where the earlier has no value. The header's units are not read,
 * since most are missing or cut to three letters. */
static const struct tag {
    const char *name;
    enum log_field field;
    const struct log_unit *unit;
} tags[] = {
    {"DVNAM", LOG_NAME, &words},
    {"UUID#", LOG_UUID, &words},
    {"PCBID", LOG_BUS_ID, &words},
    {"GPUTL", LOG_UTILIZATION, &percent},
    {"GRACT", LOG_UTILIZATION, &ratio},
    {"MCUTL", LOG_MEMORY_ACTIVITY, &percent},
    {"ECUTL", LOG_ENCODER, &percent},
    {"DCUTL", LOG_DECODER, &percent},
    {"FBUSD", LOG_MEMORY_USED, &mebibytes},
    {"FBFRE", LOG_MEMORY_FREE, &mebibytes},
    {"FBTTL", LOG_MEMORY_TOTAL, &mebibytes},
    {"POWER", LOG_POWER, &watts},
    {"POWINST", LOG_POWER, &watts},
    {"EPLMT", LOG_POWER_LIMIT, &watts},
    {"PMLMT", LOG_POWER_LIMIT, &watts},
    {"PMDEF", LOG_DEFAULT_POWER_LIMIT, &watts},
    {"TOTEC", LOG_ENERGY, &millijoules},
    {"TMPTR", LOG_TEMPERATURE, &degrees},
    {"SMCLK", LOG_CLOCK, &megahertz},
    {"MMCLK", LOG_MEMORY_CLOCK, &megahertz},
    {"SMMAX", LOG_TOP_CLOCK, &megahertz},
    {"DVCCTR", LOG_THROTTLE_MASK, &mask},
    {"SMACT", LOG_SM_ACTIVITY, &ratio},
    {"SMOCC", LOG_SM_OCCUPANCY, &ratio},
    {"TENSO", LOG_TENSOR_ACTIVITY, &ratio},
    {"DRAMA", LOG_BANDWIDTH, &ratio},
    {"PCITX", LOG_PCIE_SENT, &amount},
    {"PCIRX", LOG_PCIE_RECEIVED, &amount},
    {"NVLTX", LOG_NVLINK_SENT, &amount},
    {"NVLRX", LOG_NVLINK_RECEIVED, &amount},
    {"ESVTL", LOG_CORRECTED_ERRORS, &amount},
    {"EDVTL", LOG_UNCORRECTED_ERRORS, &amount},
};

struct column {
    struct log_column about;
    size_t offset; /* Where its tag stands, from the header's #. */
};

struct header {
    ARRAY(struct column) columns;
    char separator;
    bool has_entities; /* Early versions give only the GPU's number. */
    size_t readings;
};

struct dcgmi {
    bool has_started;
    struct header header;
    struct cells cells;
    size_t last_cell_size;
    struct flaw slices, unread_starts;
};

static struct log_column column_tagged(const char *name)
{
    struct log_column column = {LOG_UNUSED, DIMENSION_TEXT};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strcasecmp(name, tags[i].name) == 0)
            column = (struct log_column){tags[i].field, tags[i].unit->dimension, tags[i].unit, (int)i};
    text_copy(column.name, sizeof(column.name), name);
    return column;
}

static bool is_tag(const char *word)
{
    return isupper((unsigned char)*word) && !word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ#_." DIGITS)];
}

/* `start` is the # before the first column's name, and `names` what follows that name. */
static bool read_tags(struct header *header, const char *start, const char *names)
{
    struct cells cells = {0};
    const char *separator = strpbrk(names, ";,|");
    size_t known = 0, others = 0;
    header->separator = (char)(separator ? *separator : ' ');
    cells_split(&cells, names, header->separator);
    ARRAY_EACH (cell, cells) {
        if (!header->columns.count && cell_is_one_of(*cell, (const char *const[]){"", "id", NULL}))
            continue;
        if ((size_t)(cell - cells.items) >= cells_filled(&cells))
            break;
        const char *place = strstr(names, *cell);
        names = place ? place + strlen(*cell) : names;
        struct column column = {column_tagged(*cell), place ? (size_t)(place - start) : 0};
        *ARRAY_PUSH(header->columns) = column;
        header->readings += log_is_reading(column.about.field);
        /* Anyone may call a column POWER. */
        known += column.about.field != LOG_UNUSED && (header->has_entities || strcasecmp(*cell, "POWER") != 0);
        others += column.about.field == LOG_UNUSED && !is_tag(*cell);
    }
    cells_free(&cells);
    return !others && (known || (*start == '#' && header->has_entities && header->columns.count));
}

/* The first column is "#Entity", "# Entity", "# EntityId" or "# GPU", by version. */
static bool take_header(struct header *header, const char *line)
{
    const char *entity = strcasestr(line, "Entity"), *name = entity ? entity : strstr(line, "GPU"), *start = name;
    if (!name)
        return false;
    while (start > line && start[-1] == ' ')
        start--;
    start = start > line && start[-1] == '#' ? start - 1 : name;
    struct header found = {.has_entities = entity != NULL};
    bool is_header = (entity || *start == '#') && read_tags(&found, start, name + strcspn(name, CELL_SEPARATORS));
    free(is_header ? header->columns.items : found.columns.items);
    if (is_header)
        *header = found;
    return is_header;
}

static bool find_first_header(const struct import_file *file, struct header *header)
{
    struct line_reader *lines = line_reader_open_text(file->head);
    char *line;
    while (!header->separator && line_reader_next(lines, &line, &(struct error){0}) > 0)
        take_header(header, line);
    line_reader_close(lines);
    return header->separator != 0;
}

static bool owns(const struct import_file *file)
{
    struct header header = {0};
    bool is_found = find_first_header(file, &header);
    free(header.columns.items);
    return is_found;
}

struct entity {
    char *start;
    const char *values;
    int index;
    bool is_slice;
};

static bool take_index(struct entity *entity, const char *digits, char separator)
{
    char *end;
    long index = isdigit((unsigned char)*digits) ? strtol(digits, &end, 10) : -1;
    if (index < 0 || index > LARGEST_INDEX)
        return false;
    end += *end == '"';
    entity->index = (int)index;
    entity->values = end + (*end != '\0');
    return *end == separator || *end == '\t' || !*end;
}

/* Switches, links and CPUs have rows too, which are passed over like any other line. */
static bool find_entity(struct entity *entity, char *line, char separator)
{
    for (char *name = line; (name = strstr(name, "GPU")); name++) {
        const char *rest = name + strlen("GPU");
        entity->start = name;
        entity->is_slice = *rest == '-' && (rest[1] == 'I' || text_starts_with(rest, "-CI"));
        rest = entity->is_slice ? strchr(rest, 'I') + 1 : rest;
        while (*rest == ' ' || *rest == '\t' || *rest == separator)
            rest++;
        if ((name == line || name[-1] != 'v') && take_index(entity, rest, separator))
            return !text_starts_with(entity->values, "LINK");
    }
    return false;
}

/* A time may come before the number, so the words are counted from the end. */
static bool find_bare_index(struct entity *entity, char *line, const struct header *header)
{
    char *start = line + strlen(line);
    for (size_t i = 0; i <= header->columns.count; i++) {
        while (start > line && strchr(CELL_SEPARATORS, start[-1]))
            start--;
        while (start > line && start[-1] != header->separator && !isblank((unsigned char)start[-1]))
            start--;
    }
    *entity = (struct entity){start};
    return take_index(entity, start, header->separator);
}

/* Newer versions put each value under the start of its tag. A name may then have spaces, and a cell be empty. */
static bool split_by_position(struct cells *cells, const struct header *header, const struct entity *entity)
{
    const struct column *columns = header->columns.items;
    size_t length = strlen(entity->start), count = header->columns.count;
    if (length < columns[count - 1].offset)
        return false;
    for (size_t i = 0, end = (size_t)(entity->values - entity->start); i < count; end = columns[i++].offset + 1)
        if (columns[i].offset <= end || strncmp(entity->start + columns[i].offset - 2, "  ", 2) != 0)
            return false;
    char *copy = buffer_reserve(&cells->text, length + 1);
    memcpy(copy, entity->start, length + 1);
    ARRAY_RESERVE(*cells, count);
    for (size_t i = count; i-- > 0;) {
        copy[columns[i].offset - 1] = '\0';
        cells->items[i] = text_trim(copy + columns[i].offset);
        if (strstr(cells->items[i], log_is_reading(columns[i].about.field) ? " " : "  "))
            return false;
    }
    cells->count = count;
    return true;
}

/* Where the values are not aligned, the words that are too many belong to the GPU's name. */
static void join_name(struct cells *cells, const struct header *header)
{
    size_t name = 0, surplus = cells->count - header->columns.count;
    while (name < header->columns.count && header->columns.items[name].about.field != LOG_NAME)
        name++;
    if (name == header->columns.count)
        return;
    for (size_t i = 1; i <= surplus; i++)
        cells->items[name + i][-1] = ' ';
    for (size_t i = name + 1; i < header->columns.count; i++)
        cells->items[i] = cells->items[i + surplus];
    cells->count = header->columns.count;
}

static void split_values(struct cells *cells, const struct header *header, const struct entity *entity)
{
    bool has_blanks = header->separator == ' ';
    if (has_blanks && split_by_position(cells, header, entity))
        return;
    cells_split(cells, entity->values, header->separator);
    while (cells->count > header->columns.count && !*cells->items[cells->count - 1])
        cells->count--;
    if (has_blanks && cells->count > header->columns.count)
        join_name(cells, header);
}

static bool is_value(const char *cell)
{
    return isdigit((unsigned char)*cell) || cell_is_absent(cell);
}

/* The job's own lines may name a GPU too, but go on with words. */
static bool has_values(const struct cells *cells, const struct header *header)
{
    size_t numbers = 0, texts = 0;
    bool fits = cells->count == header->columns.count;
    for (size_t i = 0; i < cells->count; i++) {
        if (fits && !log_is_reading(header->columns.items[i].about.field))
            continue;
        bool is_number = is_value(cells->items[i]);
        numbers += is_number;
        texts += !is_number;
    }
    return fits ? numbers > 2 * texts : !texts;
}

/* DCGM marks an unknown value with a number just below 2^31 or 2^63, or just above 2^47. Some versions print it. */
static bool is_blank_value(const char *cell, const struct log_column *column)
{
    if (strnlen(cell, 10) < 10)
        return false;
    return text_starts_with(cell, "140737488355") || text_starts_with(cell, "92233720368") ||
           (column->dimension != DIMENSION_AMOUNT &&
            (text_starts_with(cell, "21474836") || text_starts_with(cell, "92233720")));
}

static void copy_identity(struct log_identity *gpu, enum log_field field, const char *cell)
{
    /* An unknown text reads like <<<NOT_SUPPORTED>>>. */
    if (*cell == '<' || cell_is_absent(cell))
        return;
    if (field == LOG_NAME)
        text_copy(gpu->name, sizeof(gpu->name), cell);
    else if (field == LOG_UUID)
        text_copy(gpu->uuid, sizeof(gpu->uuid), cell);
    else
        text_copy(gpu->bus_id, sizeof(gpu->bus_id), cell);
}

static int read_values(struct log_rows *rows, struct log_row *row, struct error *err)
{
    const struct dcgmi *dcgmi = rows->state;
    int ranks[LOG_FIELD_COUNT];
    for (size_t i = 0; i < dcgmi->cells.count; i++) {
        const struct log_column *column = &dcgmi->header.columns.items[i].about;
        const char *cell = dcgmi->cells.items[i];
        if (column->field < LOG_FIRST_READING)
            copy_identity(&row->gpu, column->field, cell);
        if (!log_is_reading(column->field) || is_blank_value(cell, column) ||
            (!isnan(log_row_value(row, column->field)) && ranks[column->field] <= column->rank))
            continue;
        ranks[column->field] = column->rank;
        if (log_rows_read_cell(rows, row, cell, column, dcgmi->header.separator, err) < 0)
            return -1;
    }
    return 1;
}

/* dcgmi ends every line, but editors may not. */
static bool is_cut_off(const struct log_rows *rows, const char *line)
{
    const struct dcgmi *dcgmi = rows->state;
    if (line_reader_line_was_ended(rows->file->lines))
        return false;
    if (dcgmi->cells.count != dcgmi->header.columns.count)
        return true;
    const char *last = dcgmi->cells.items[dcgmi->cells.count - 1];
    return !(*last && text_ends_with(line, " ")) && strlen(last) < dcgmi->last_cell_size;
}

/* Returns 1 for a row, 0 for another line, or -1. */
static int take_line(struct log_rows *rows, struct log_row *row, char *line, struct error *err)
{
    struct dcgmi *dcgmi = rows->state;
    const struct header *header = &dcgmi->header;
    struct entity entity;
    bool is_found =
        header->has_entities ? find_entity(&entity, line, header->separator) : find_bare_index(&entity, line, header);
    if (is_found)
        split_values(&dcgmi->cells, header, &entity);
    if (!is_found || !has_values(&dcgmi->cells, header)) {
        if (!take_header(&dcgmi->header, line))
            log_rows_note_other_line(rows, line);
        return 0;
    }
    if (entity.is_slice) {
        flaw_note(&dcgmi->slices, rows->line, "a slice is a part of a GPU, whose own row includes it");
        return 0;
    }
    if (is_cut_off(rows, line)) {
        flaw_note(&rows->cut_off, rows->line, "it seems cut off");
        return 0;
    }
    bool is_padded = header->has_entities && *entity.values == ' ', fits = dcgmi->cells.count == header->columns.count;
    if (!fits && !is_padded && (entity.start > line || !dcgmi->cells.count || !header->has_entities))
        return 0;
    if (!fits) {
        flaw_note(&rows->skipped, rows->line, "it has %zu value%s, but the header names %zu", dcgmi->cells.count,
                  PLURAL(dcgmi->cells.count), header->columns.count);
        return 0;
    }
    *entity.start = '\0';
    int status = log_read_line_start(rows, row, line, &dcgmi->unread_starts, err);
    if (status < 0 || (!status && !is_padded && isnan(row->time)))
        return status;
    row->gpu.index = entity.index;
    dcgmi->last_cell_size = strlen(dcgmi->cells.items[dcgmi->cells.count - 1]);
    return read_values(rows, row, err);
}

static int finish(const struct log_rows *rows, struct error *err)
{
    const struct dcgmi *dcgmi = rows->state;
    if (!rows->count && dcgmi->slices.count) {
        error_set(err, "%s has rows only for MIG slices, and does not say of which GPUs", rows->file->name);
        return error_advise(err, 0, "Log the GPU too, as in dcgmi dmon -i 0,i:0,i:1.");
    }
    if (!rows->count && !dcgmi->header.readings) {
        error_set(err, "%s is a log of dcgmi dmon, but has no field that a report uses", rows->file->name);
        return error_advise(err, 0, "dcgmi dmon -e 203,252,155,156 logs use, memory, power and energy.");
    }
    return log_check_line_starts(rows, &dcgmi->unread_starts, err);
}

static int next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct dcgmi *dcgmi = rows->state;
    /* A log that was cut with tail has rows above its first header. */
    if (!dcgmi->has_started)
        find_first_header(rows->file, &dcgmi->header);
    dcgmi->has_started = true;
    char *line;
    int status;
    while ((status = log_rows_next_line(rows, &line, err)) > 0) {
        if ((status = take_line(rows, row, line, err)))
            return status;
        log_row_clear(row);
    }
    return status < 0 ? -1 : finish(rows, err);
}

static void warn(const struct log_rows *rows, struct run *run, const char *name)
{
    const struct dcgmi *dcgmi = rows->state;
    flaw_warn(&dcgmi->slices, run, name, "row of a MIG slice is left out", "rows of MIG slices are left out");
}

static void close_dcgmi(struct log_rows *rows)
{
    struct dcgmi *dcgmi = rows->state;
    free(dcgmi->header.columns.items);
    cells_free(&dcgmi->cells);
}

const struct log_form log_dcgmi_form = {
    .source = "dcgmi dmon log",
    .program = "dcgmi",
    .default_interval = 1,
    .owns = owns,
    .state_size = sizeof(struct dcgmi),
    .next = next,
    .warn = warn,
    .close = close_dcgmi,
};
