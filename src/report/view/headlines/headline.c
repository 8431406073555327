#include "report/view/headlines/headline.h"

#include "base/text.h"

struct headline *headlines_add(struct headlines *lines, const char *label, enum drop_order drop_order)
{
    struct headline *line = ARRAY_PUSH(*lines);
    text_copy(line->label, sizeof(line->label), label);
    line->drop_order = drop_order;
    return line;
}

double headline_show(struct headline *line, struct figure figure)
{
    if (figure_known(figure) && figure.quality > line->caveat.quality)
        line->caveat = (struct caveat){figure.quality, figure_reason(figure)};
    return figure.value;
}

void headline_separate(struct headline *line)
{
    buffer_add(&line->text, line->text.size ? ", " : "");
}
