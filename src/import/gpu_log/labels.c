#include "import/gpu_log/labels.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* pdsh may be given its hosts as IPv4 addresses. */
static bool is_address(const char *text, size_t length)
{
    size_t points = 0;
    for (size_t i = 0; i < length; i++)
        points += text[i] == '.';
    return points == 3 && strspn(text, "0123456789.") == length;
}

struct log_label log_take_label(const char **text)
{
    struct log_label label = {""};
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, ": |"), digits = strspn(start, "0123456789");
    /* A longer number is a time. */
    bool is_name = isalpha((unsigned char)*start) || (digits && digits == length && digits <= strlen("99999")) ||
                   (digits && is_address(start, length));
    if (!is_name || !text_starts_with(start + length, ": ") || length >= sizeof(label.text))
        return label;
    text_copy(label.text, length + 1, start);
    *text = start + length + strlen(": ");
    return label;
}

struct log_label log_label_before(const char *line, const char *rest)
{
    if (line == rest)
        return (struct log_label){""};
    struct log_label label = log_take_label(&line);
    return line == rest ? label : (struct log_label){""};
}

int log_check_label(const struct log_rows *rows, struct log_label *first, const struct log_label *label,
                    struct error *err)
{
    if (!*first->text)
        *first = *label;
    if (!*label->text || text_equal(label->text, first->text))
        return 0;
    return log_rows_refuse_cell(rows, label->text, "is a second host or task; give each a file of its own", err);
}
