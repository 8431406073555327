#include "import/gpu_log/labels.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct log_label log_label_before(const char *line, const char *rest)
{
    struct log_label label = {""};
    if (line == rest)
        return label;
    line += strspn(line, " ");
    size_t length = strcspn(line, ": |"), digits = strspn(line, "0123456789");
    /* A longer number is a time. */
    bool is_name = isalpha((unsigned char)*line) || (digits == length && digits <= strlen("99999"));
    if (is_name && line[length] == ':' && line + length + strlen(": ") == rest && length < sizeof(label.text))
        text_copy(label.text, length + 1, line);
    return label;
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
