#include "import/gpu_log/screens/terminal.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define TAB_COLUMNS 8
#define LONGEST_SEQUENCE 256

/* This is one control character or escape sequence, as ECMA-48 defines them. */
struct control {
    /* It is '[' for a control sequence, ESCAPE for another escape sequence, or 0 for a single character. */
    char kind;
    char name;
    bool is_private;
    int first, second; /* They are 0 where they are left out. */
    const char *end;   /* It is NULL if the text ends first. */
};

static const char *read_parameter(const char *text, int *number)
{
    for (; isdigit((unsigned char)*text); text++)
        *number = *number < 10000 ? *number * 10 + (*text - '0') : *number;
    return text + (*text == ';');
}

static struct control read_control(const char *text)
{
    if (*text != ESCAPE)
        return (struct control){.name = *text, .end = text + 1};
    struct control control = {.kind = text[1] == '[' ? '[' : ESCAPE};
    const char *last = text + 1;
    if (*last == '[') {
        control.is_private = *++last == '?';
        last = read_parameter(read_parameter(last + control.is_private, &control.first), &control.second);
        while (*last >= ' ' && *last < '@')
            last++;
    } else if (*last == ']') {
        /* A window's title ends with a bell, or with an escape and a backslash. */
        last += strcspn(last, "\a\x1b\r\n");
        last += *last == ESCAPE;
    } else {
        while (*last >= ' ' && *last < '0')
            last++;
    }
    control.name = control.kind == '[' || last == text + 1 ? *last : '\0';
    control.end = *last ? last + 1 : last - text > LONGEST_SEQUENCE ? last : NULL;
    return control;
}

static bool switches_screens(const struct control *control, char name)
{
    return control->is_private && control->name == name &&
           (control->first == 47 || control->first == 1047 || control->first == 1049);
}

/* On a terminal without a second screen, curses still starts by setting the rows that scroll. */
static bool takes_over(const struct control *control)
{
    return switches_screens(control, 'h') ||
           (control->kind == '[' && control->name == 'r' && control->first == 1 && control->second);
}

bool terminal_is_taken_over(const char *text)
{
    for (; (text = strchr(text, ESCAPE)); text++) {
        struct control control = read_control(text);
        if (takes_over(&control))
            return true;
    }
    return false;
}

static int clamp(int value, int least, int most)
{
    return value < least ? least : value > most ? most : value;
}

static void move_to(struct terminal *terminal, int row, int column)
{
    terminal->row = terminal->is_taken_over ? clamp(row, 0, TERMINAL_ROWS - 1) : 0;
    terminal->column = clamp(column, 0, TERMINAL_COLUMNS - 1);
}

static void put(struct terminal *terminal, char character)
{
    terminal->rows[terminal->row][terminal->column] = terminal->last_character = character;
    terminal->used_rows = clamp(terminal->row + 1, terminal->used_rows, TERMINAL_ROWS);
    if (!terminal->has_changed || terminal->row < terminal->first_changed_row)
        terminal->first_changed_row = terminal->row;
    terminal->has_changed = true;
    move_to(terminal, terminal->row, terminal->column + 1);
}

/* Moves `count` items of `size` bytes by `distance` towards their end, and empties those that they leave. */
static void shift(char *items, size_t size, int count, int distance)
{
    if (count <= 0)
        return;
    size_t emptied = size * (size_t)clamp(distance < 0 ? -distance : distance, 0, count);
    size_t kept = size * (size_t)count - emptied;
    memmove(distance < 0 ? items : items + emptied, distance < 0 ? items + emptied : items, kept);
    memset(distance < 0 ? items + kept : items, 0, emptied);
}

static int scroll_end(const struct terminal *terminal)
{
    return !terminal->is_taken_over ? 1 : terminal->scroll_end ? terminal->scroll_end : TERMINAL_ROWS;
}

static void scroll_down(struct terminal *terminal, int top, int distance)
{
    shift((char *)&terminal->rows + (size_t)top * TERMINAL_COLUMNS, TERMINAL_COLUMNS, scroll_end(terminal) - top,
          distance);
    if (terminal->is_taken_over)
        terminal->used_rows = clamp(terminal->used_rows + distance, terminal->used_rows, TERMINAL_ROWS);
}

static void erase_in_row(struct terminal *terminal, int part)
{
    int start = part == 0 ? terminal->column : 0, end = part == 1 ? terminal->column + 1 : TERMINAL_COLUMNS;
    memset(terminal->rows[terminal->row] + start, 0, (size_t)(end - start));
}

static void erase_rows(struct terminal *terminal, int part)
{
    erase_in_row(terminal, part);
    for (int row = part == 0 ? terminal->row + 1 : 0; row < (part == 1 ? terminal->row : terminal->used_rows); row++)
        memset(terminal->rows[row], 0, TERMINAL_COLUMNS);
}

static void apply_sequence(struct terminal *terminal, const struct control *control)
{
    int row = terminal->row, column = terminal->column, count = control->first ? control->first : 1;
    char *rest = terminal->rows[row] + column;
    switch (control->name) {
    case 'H':
    case 'f':
        move_to(terminal, count - 1, control->second - 1);
        break;
    case 'A':
        move_to(terminal, row - count, column);
        break;
    case 'B':
        move_to(terminal, row + count, column);
        break;
    case 'C':
        move_to(terminal, row, column + count);
        break;
    case 'D':
        move_to(terminal, row, column - count);
        break;
    case 'G':
    case '`':
        move_to(terminal, row, count - 1);
        break;
    case 'd':
        move_to(terminal, count - 1, column);
        break;
    case 'J':
        erase_rows(terminal, control->first);
        break;
    case 'K':
        erase_in_row(terminal, control->first);
        break;
    case 'X':
        memset(rest, 0, (size_t)clamp(count, 0, TERMINAL_COLUMNS - column));
        break;
    case '@':
        shift(rest, 1, TERMINAL_COLUMNS - column, count);
        break;
    case 'P':
        shift(rest, 1, TERMINAL_COLUMNS - column, -count);
        break;
    case 'L':
        scroll_down(terminal, row, count);
        break;
    case 'M':
        scroll_down(terminal, row, -count);
        break;
    case 'T':
        scroll_down(terminal, terminal->scroll_top, count);
        break;
    case 'S':
        scroll_down(terminal, terminal->scroll_top, -count);
        break;
    case 'b':
        for (int i = 0; i < count && i < TERMINAL_COLUMNS; i++)
            put(terminal, terminal->last_character);
        break;
    case 'r':
        terminal->scroll_top = clamp(count - 1, 0, TERMINAL_ROWS - 1);
        terminal->scroll_end = clamp(control->second, 0, TERMINAL_ROWS);
        move_to(terminal, 0, 0);
        break;
    default:
        break;
    }
}

static void apply_escape(struct terminal *terminal, char name)
{
    if (name == 'M' && terminal->row == terminal->scroll_top) {
        scroll_down(terminal, terminal->scroll_top, 1);
    } else if (name == 'M') {
        move_to(terminal, terminal->row - 1, terminal->column);
    } else if (name == '7') {
        terminal->saved_row = terminal->row;
        terminal->saved_column = terminal->column;
    } else if (name == '8') {
        move_to(terminal, terminal->saved_row, terminal->saved_column);
    }
}

static void apply_character(struct terminal *terminal, char character)
{
    int row = terminal->row, column = terminal->column;
    if (character == '\n' && row + 1 == scroll_end(terminal))
        scroll_down(terminal, terminal->scroll_top, -1);
    else if (character == '\n')
        move_to(terminal, row + 1, column);
    if (character == '\r' || (character == '\n' && !terminal->is_taken_over))
        move_to(terminal, row, 0);
    else if (character == '\b')
        move_to(terminal, row, column - 1);
    else if (character == '\t')
        move_to(terminal, row, (column / TAB_COLUMNS + 1) * TAB_COLUMNS);
    else if ((unsigned char)character >= 0xC0)
        put(terminal, '?');
    else if (character >= ' ' && character < '\x7f')
        put(terminal, character);
}

/* curses draws each frame from the top down, and scrolls only before it draws. */
static bool ends_frame(const struct terminal *terminal, const struct control *control)
{
    if (!control->kind)
        return control->name == '\n' && terminal->row + 1 == scroll_end(terminal);
    if (control->kind == ESCAPE)
        return control->name == 'M';
    if (control->is_private)
        return switches_screens(control, 'l');
    if (control->name == 'H' || control->name == 'f' || control->name == 'd')
        return (control->first ? control->first : 1) <= terminal->row;
    return control->name && strchr("ALMSTr", control->name);
}

/* The rows above a line that is printed at the bottom were all given before. */
static void take_frame(struct terminal *terminal)
{
    bool is_one_line = terminal->first_changed_row == terminal->row && terminal->row + 1 == scroll_end(terminal);
    terminal->frame_start = is_one_line ? terminal->row : 0;
    terminal->frame_end = is_one_line ? terminal->row + 1 : terminal->used_rows;
    terminal->has_changed = false;
}

bool terminal_play(struct terminal *terminal, const char **text)
{
    while (**text) {
        struct control control = read_control(*text);
        if (!control.end)
            break;
        if (terminal->has_changed && ends_frame(terminal, &control)) {
            take_frame(terminal);
            return true;
        }
        terminal->is_taken_over = terminal->is_taken_over || takes_over(&control);
        if (switches_screens(&control, 'l'))
            memset(terminal, 0, sizeof(*terminal));
        else if (!control.kind)
            apply_character(terminal, control.name);
        else if (control.kind == ESCAPE)
            apply_escape(terminal, control.name);
        else if (!control.is_private)
            apply_sequence(terminal, &control);
        *text = control.end;
    }
    return false;
}

bool terminal_finish(struct terminal *terminal)
{
    /* watch leaves the cursor in the last row after each frame. */
    bool is_whole = terminal->has_changed && terminal->row + 1 == scroll_end(terminal);
    take_frame(terminal);
    return is_whole;
}

void terminal_copy_row(const struct terminal *terminal, int row, char *line)
{
    static const char empty_row[TERMINAL_COLUMNS];
    int length = memcmp(terminal->rows[row], empty_row, sizeof(empty_row)) == 0 ? 0 : TERMINAL_COLUMNS;
    while (length && !terminal->rows[row][length - 1])
        length--;
    for (int i = 0; i < length; i++)
        line[i] = (char)(terminal->rows[row][i] ? terminal->rows[row][i] : ' ');
    line[length] = '\0';
}
