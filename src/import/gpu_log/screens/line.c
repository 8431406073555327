#include "import/gpu_log/screens/line.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* The widest that nvidia-smi writes has 41 characters. */
#define LONGEST_CELL 96

static char *skip_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static bool starts_without_value(const char *text)
{
    return (*text == 'N' && text_starts_with(text, "N/A")) || (*text == 'E' && text_starts_with(text, "ERR!"));
}

static void split(struct cells *words, char *start, char *end)
{
    char after = *end;
    *end = '\0';
    cells_split(words, start, ' ');
    *end = after;
}

static bool is_bus_id(const char *word)
{
    size_t length = strspn(word, DIGITS "ABCDEFabcdef:.");
    return length >= strlen("0:00:00.0") && !word[length] && word[length - 2] == '.' && strchr(word, ':');
}

/* A row of the table of MIG devices also starts with an index, but has no bus id. */
static bool read_gpu(struct screen_part *part, char *first, char *second, char *third)
{
    static const char *const modes[] = {"On", "Off", "WDDM", "TCC", "MCDM", "WDM", "N/A", "ERR!", NULL};
    struct cells *words = &part->words[0], *bus = &part->words[1];
    split(bus, second + 1, third);
    /* A lost GPU has ERR! right after its bus id. */
    if (bus->count == 1 && text_ends_with(bus->items[0], "0ERR!"))
        *strrchr(bus->items[0], 'E') = '\0';
    if (!bus->count || !(is_bus_id(bus->items[0]) || (bus->count == 2 && starts_without_value(bus->items[0]))))
        return false;
    split(words, first + 1, second);
    if (words->count < 2)
        return false;
    size_t count = words->count - text_is_one_of(words->items[words->count - 1], modes);
    buffer_truncate(&part->joined_name, 0);
    for (size_t i = 1; i < count; i++) {
        buffer_add(&part->joined_name, i > 1 ? " " : "");
        buffer_add(&part->joined_name, words->items[i]);
    }
    part->index = (int)strtol(words->items[0], NULL, 10);
    part->name = cell_is_absent(buffer_text(&part->joined_name)) ? "" : buffer_text(&part->joined_name);
    part->bus_id = is_bus_id(bus->items[0]) ? bus->items[0] : "";
    part->end = third;
    return true;
}

/* Takes the "60W / 70W" that a cell ends with. */
static bool take_pair(const struct cells *words, const char **pair)
{
    bool found = words->count >= 3 && text_equal(words->items[words->count - 2], "/");
    pair[0] = found ? words->items[words->count - 3] : "";
    pair[1] = found ? words->items[words->count - 1] : "";
    return found;
}

/* A narrow terminal breaks the line after the GPU's use, so the rest of that cell is not needed. */
static bool read_readings(struct screen_part *part, char *first, char *second, char *third)
{
    struct cells *power = &part->words[0], *memory = &part->words[1], *use = &part->words[2];
    split(power, first + 1, second);
    /* Drivers before 304 write "62 C". */
    size_t count = power->count - (power->count > 2 && text_equal(power->items[2], "C"));
    if (count != 6 || !take_pair(power, &part->readings[SCREEN_POWER]))
        return false;
    char *word = skip_blanks(third + 1);
    size_t digits = strspn(word, DIGITS);
    if (!(digits && word[digits] == '%') && !starts_without_value(word))
        return false;
    split(memory, second + 1, third);
    /* A GPU that shares the machine's memory has words there, such as "Not Supported". */
    if (!take_pair(memory, &part->readings[SCREEN_MEMORY_USED]) && cells_numeric(memory))
        return false;
    part->is_lost = memory->count && text_equal(memory->items[memory->count - 1], "lost");
    part->end = word + strcspn(word, " \t|");
    split(use, word, part->end);
    part->readings[SCREEN_TEMPERATURE] = power->items[1];
    part->readings[SCREEN_UTILIZATION] = use->items[0];
    return true;
}

static char *end_of_cell(char *bar)
{
    char *end = strchr(bar + 1, '|');
    return end && end - bar <= LONGEST_CELL ? end : NULL;
}

/* Most lines of a screen are none of these parts, which their first word shows. */
static enum screen_part_kind read_part(struct screen_part *part, char *bar)
{
    char *word = skip_blanks(bar + 1), *after = word;
    if (*word == 'N' && text_starts_with(word, "NVIDIA-SMI ")) {
        part->end = word;
        return SCREEN_TITLE;
    }
    while (isdigit((unsigned char)*after))
        after++;
    bool is_fan = after > word ? *after == '%' : starts_without_value(word);
    bool is_index = after > word && after - word <= 3 && (*after == ' ' || *after == '\t' || *after == '.');
    char *second = is_fan || is_index ? end_of_cell(bar) : NULL, *third = second ? end_of_cell(second) : NULL;
    if (third && is_fan)
        return read_readings(part, bar, second, third) ? SCREEN_READINGS : SCREEN_NOTHING;
    return third && read_gpu(part, bar, second, third) ? SCREEN_GPU : SCREEN_NOTHING;
}

bool screen_find_part(struct screen_part *part, char *text)
{
    for (part->start = text; (part->start = strchr(part->start, '|')); part->start++)
        if ((part->kind = read_part(part, part->start)) != SCREEN_NOTHING)
            return true;
    return false;
}

void screen_part_free(struct screen_part *part)
{
    for (size_t i = 0; i < COUNT_OF(part->words); i++)
        cells_free(&part->words[i]);
    buffer_free(&part->joined_name);
}

char *screen_find_date(char *line, size_t length)
{
    /* A day below 10 has a space before it, which a copy may have lost. */
    static const char *const shapes[] = {"Aaa Aaa ?0 00:00:00 0000", "Aaa Aaa 0 00:00:00 0000"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t left = strlen(shapes[i]);
        if (left > length)
            continue;
        char *date = line + length - left;
        for (; left; left--) {
            int wanted = (unsigned char)shapes[i][left - 1], found = (unsigned char)date[left - 1];
            int shape = isdigit(found) ? '0' : isupper(found) ? 'A' : islower(found) ? 'a' : found;
            if (wanted != '?' && wanted != shape)
                break;
        }
        if (!left)
            return date;
    }
    return NULL;
}
