#include "analysis/compare/changed_words.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdint.h>
#include <string.h>

/* Matching takes a table of this many cells at most. Beyond that, all from the first change to the last is one. */
#define MOST_CELLS (1 << 20)
#define BLANKS " \t\n"

struct stretch {
    size_t start[2], end[2];
};

static char *quoted_command(const struct name_list *command)
{
    struct buffer text = {0};
    ARRAY_EACH (word, *command) {
        buffer_add(&text, text.size ? " " : "");
        text_append_quoted(&text, *word);
    }
    return buffer_take(&text);
}

static struct name_list words_of(const struct name_list *command)
{
    struct name_list words = {0};
    ARRAY_EACH (argument, *command) {
        const char *rest = *argument + strspn(*argument, BLANKS);
        if (!*rest)
            *ARRAY_PUSH(words) = xformat("'%s'", *argument);
        for (size_t size; (size = strcspn(rest, BLANKS)); rest += size + strspn(rest + size, BLANKS))
            *ARRAY_PUSH(words) = xformat("%.*s", (int)size, rest);
    }
    return words;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && !text_is_digit(word[1]) && word[1] != '.';
}

static void add_change(struct word_changes *changes, const struct name_list words[2], struct stretch stretch)
{
    if (stretch.start[0] == stretch.end[0] && stretch.start[1] == stretch.end[1])
        return;
    const char *before = stretch.start[0] ? words[0].items[stretch.start[0] - 1] : "";
    bool is_value = is_option(before) && !strchr(before, '=');
    for (size_t side = 0; side < 2; side++)
        is_value &= stretch.start[side] < stretch.end[side] && !is_option(words[side].items[stretch.start[side]]);
    struct word_change *change = ARRAY_PUSH(*changes);
    for (size_t side = 0; side < 2; side++) {
        struct buffer text = {0};
        for (size_t i = stretch.start[side] - is_value; i < stretch.end[side]; i++)
            buffer_printf(&text, "%s%s", text.size ? " " : "", words[side].items[i]);
        change->sides[side] = text.data;
    }
}

/* Splits a stretch at the words of a longest common subsequence. */
static void add_changes(struct word_changes *changes, const struct name_list words[2], struct stretch all)
{
    size_t rows = all.end[0] - all.start[0], columns = all.end[1] - all.start[1], width = columns + 1;
    if (!rows || !columns || rows > MOST_CELLS / columns) {
        add_change(changes, words, all);
        return;
    }
    char *const *a = words[0].items + all.start[0], *const *b = words[1].items + all.start[1];
    uint32_t *common = xcalloc((rows + 1) * width, sizeof(*common));
    for (size_t i = rows; i--;) {
        for (size_t j = columns; j--;) {
            uint32_t *cell = &common[i * width + j];
            *cell = text_equal(a[i], b[j]) ? cell[width + 1] + 1 : cell[width] > cell[1] ? cell[width] : cell[1];
        }
    }
    struct stretch next = all;
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (text_equal(a[i], b[j])) {
            add_change(changes, words,
                       (struct stretch){{next.start[0], next.start[1]}, {all.start[0] + i, all.start[1] + j}});
            next.start[0] = all.start[0] + ++i;
            next.start[1] = all.start[1] + ++j;
        } else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) {
            i++;
        } else {
            j++;
        }
    }
    add_change(changes, words, next);
    free(common);
}

static struct stretch without_common_ends(const struct name_list words[2])
{
    size_t start = 0, a = words[0].count, b = words[1].count;
    while (start < a && start < b && text_equal(words[0].items[start], words[1].items[start]))
        start++;
    for (; start < a && start < b && text_equal(words[0].items[a - 1], words[1].items[b - 1]); b--)
        a--;
    return (struct stretch){{start, start}, {a, b}};
}

struct word_changes changed_words(const struct name_list *a, const struct name_list *b)
{
    struct word_changes changes = {0};
    struct word_change whole = {{quoted_command(a), quoted_command(b)}};
    struct name_list words[2] = {words_of(a), words_of(b)};
    add_changes(&changes, words, without_common_ends(words));
    /* Commands of the same words can still differ in their quotes and spaces. */
    bool differ_otherwise = !changes.count && !text_equal(whole.sides[0], whole.sides[1]);
    if (differ_otherwise)
        *ARRAY_PUSH(changes) = whole;
    for (size_t side = 0; side < 2; side++) {
        name_list_free(&words[side]);
        if (!differ_otherwise)
            free(whole.sides[side]);
    }
    return changes;
}
