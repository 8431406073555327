#include "import/gpu_log/dcgmi/header.h"

#include "base/text.h"
#include "base/units.h"
#include "import/cells.h"

#include <ctype.h>
#include <string.h>

/* DCGM has fewer fields than this. */
#define MAX_COLUMNS 1024

static const struct log_unit percent = {"%", DIMENSION_PERCENT, 1}, ratio = {"fraction", DIMENSION_PERCENT, 100},
                             mebibytes = {"mib", DIMENSION_BYTES, MIB}, watts = {"w", DIMENSION_POWER, 1},
                             degrees = {"c", DIMENSION_TEMPERATURE, 1}, megahertz = {"mhz", DIMENSION_FREQUENCY, 1e6},
                             millijoules = {"mj", DIMENSION_AMOUNT, 1e-3}, amount = {"", DIMENSION_AMOUNT, 1},
                             mask = {"", DIMENSION_MASK, 1}, words = {"", DIMENSION_TEXT, 1};

/* Of two tags with one field, the later stands in where the earlier has no value. The header's units are not read,
 * since most are missing or cut to three letters. */
static const struct short_name {
    const char *name, *id; /* A header may have the number that was given to -e. */
    enum log_field field;
    const struct log_unit *unit;
} tags[] = {
    {"DVNAM", "50", LOG_NAME, &words},
    {"UUID#", "54", LOG_UUID, &words},
    {"PCBID", "57", LOG_BUS_ID, &words},
    {"GPUTL", "203", LOG_UTILIZATION, &percent},
    {"GRACT", "1001", LOG_UTILIZATION, &ratio},
    {"MCUTL", "204", LOG_MEMORY_ACTIVITY, &percent},
    {"ECUTL", "206", LOG_ENCODER, &percent},
    {"DCUTL", "207", LOG_DECODER, &percent},
    {"FBUSD", "252", LOG_MEMORY_USED, &mebibytes},
    {"FBFRE", "251", LOG_MEMORY_FREE, &mebibytes},
    {"FBTTL", "250", LOG_MEMORY_TOTAL, &mebibytes},
    {"POWER", "155", LOG_POWER, &watts},
    {"POWINST", "157", LOG_POWER, &watts},
    {"EPLMT", "164", LOG_POWER_LIMIT, &watts},
    {"PMLMT", "160", LOG_POWER_LIMIT, &watts},
    {"PMDEF", "163", LOG_DEFAULT_POWER_LIMIT, &watts},
    {"TOTEC", "156", LOG_ENERGY, &millijoules},
    {"TMPTR", "150", LOG_TEMPERATURE, &degrees},
    {"SMCLK", "100", LOG_CLOCK, &megahertz},
    {"MMCLK", "101", LOG_MEMORY_CLOCK, &megahertz},
    {"SMMAX", "113", LOG_TOP_CLOCK, &megahertz},
    {"DVCCTR", "112", LOG_THROTTLE_MASK, &mask},
    {"SMACT", "1002", LOG_SM_ACTIVITY, &ratio},
    {"SMOCC", "1003", LOG_SM_OCCUPANCY, &ratio},
    {"TENSO", "1004", LOG_TENSOR_ACTIVITY, &ratio},
    {"DRAMA", "1005", LOG_BANDWIDTH, &ratio},
    {"PCITX", "1009", LOG_PCIE_SENT, &amount},
    {"PCIRX", "1010", LOG_PCIE_RECEIVED, &amount},
    {"NVLTX", "1011", LOG_NVLINK_SENT, &amount},
    {"NVLRX", "1012", LOG_NVLINK_RECEIVED, &amount},
    {"ESVTL", "310", LOG_CORRECTED_ERRORS, &amount},
    {"EDVTL", "311", LOG_UNCORRECTED_ERRORS, &amount},
};

static struct log_column column_tagged(const char *name)
{
    struct log_column column = {LOG_UNUSED, DIMENSION_TEXT};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strcasecmp(name, tags[i].name) == 0 || text_equal(name, tags[i].id))
            column = (struct log_column){tags[i].field, tags[i].unit->dimension, tags[i].unit, (int)i};
    text_copy(column.name, sizeof(column.name), name);
    return column;
}

static bool is_tag(const char *word)
{
    return isalnum((unsigned char)*word) && !word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ#_." DIGITS)];
}

/* `start` is the # before the first column's name, and `names` what follows that name. */
static bool read_tags(struct dcgmi_header *header, const char *start, const char *names)
{
    struct cells cells = {0};
    const char *separator = strpbrk(names, ";,|");
    header->separator = (char)(separator ? *separator : ' ');
    header->index_end = (size_t)(names - start);
    cells_split(&cells, names, header->separator);
    size_t count = cells_filled(&cells), known = 0;
    bool has_only_tags = count <= MAX_COLUMNS;
    for (size_t i = 0; i < count && has_only_tags; i++) {
        const char *cell = cells.items[i];
        if (!header->columns.count && cell_is_one_of(cell, (const char *const[]){"", "id", NULL}))
            continue;
        const char *place = strstr(names, cell);
        header->is_padded = header->is_padded || (!separator && place && place - names > 1);
        names = place ? place + strlen(cell) : names;
        struct dcgmi_column column = {column_tagged(cell), place ? (size_t)(place - start) : 0};
        *ARRAY_PUSH(header->columns) = column;
        header->readings += log_is_reading(column.about.field);
        /* Anyone may call a column POWER, or print a number. */
        known += column.about.field != LOG_UNUSED &&
                 (header->has_entities || (strcasecmp(cell, "POWER") != 0 && isalpha((unsigned char)*cell)));
        has_only_tags = column.about.field != LOG_UNUSED || is_tag(cell);
    }
    cells_free(&cells);
    return has_only_tags && (known || (*start == '#' && header->has_entities && header->columns.count));
}

/* Three searches for exact text are much faster than one that ignores case. */
static const char *find_entity_name(const char *text)
{
    const char *name = strstr(text, "Entity");
    name = name ? name : strstr(text, "ENTITY");
    return name ? name : strstr(text, "entity");
}

/* The first column is "#Entity", "# Entity", "# EntityId" or "# GPU", by version. */
bool dcgmi_read_header(struct dcgmi_header *header, const char *line)
{
    /* A job's unended line may stand before the header, and have these words too. */
    const char *mark = strstr(line, "#Entity");
    mark = mark ? mark : strstr(line, "# GPU");
    line = mark ? mark : line;
    const char *entity = find_entity_name(line), *name = entity ? entity : strstr(line, "GPU"), *start = name;
    if (!name)
        return false;
    while (start > line && start[-1] == ' ')
        start--;
    start = start > line && start[-1] == '#' ? start - 1 : name;
    struct dcgmi_header found = {.has_entities = entity != NULL};
    bool is_header = (entity || *start == '#') && read_tags(&found, start, name + strcspn(name, CELL_SEPARATORS));
    free(is_header ? header->columns.items : found.columns.items);
    if (is_header)
        *header = found;
    return is_header;
}

bool dcgmi_is_header(const char *line)
{
    struct dcgmi_header header = {0};
    bool is_header = dcgmi_read_header(&header, line);
    free(header.columns.items);
    return is_header;
}

bool dcgmi_find_first_header(struct dcgmi_header *header, const struct import_file *file)
{
    if (!find_entity_name(file->head) && !(strchr(file->head, '#') && strstr(file->head, "GPU")))
        return false;
    struct line_reader *lines = line_reader_open_text(file->head);
    for (char *line; !header->separator && line_reader_next(lines, &line, &(struct error){0}) > 0;)
        dcgmi_read_header(header, line);
    line_reader_close(lines);
    return header->separator != 0;
}
