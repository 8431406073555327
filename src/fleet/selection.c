#include "fleet/selection.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define KEY(name, member) {name, offsetof(struct worker_row, member)}

/* Users may also give the name of a key's field. */
static const struct {
    const char *name;
    size_t offset;
} keys[] = {
    KEY("host", host),
    KEY("address", address),
    KEY("model", gpu_model),
    KEY("state", state),
    KEY("cpu", cpu_percent),
    KEY("memory", memory_used_bytes),
    KEY("gpus", gpu_count),
    KEY("gpu", gpu_percent),
    KEY("vram", vram_used_bytes),
    KEY("vram-total", vram_total_bytes),
    KEY("vram-free", vram_most_free_bytes),
    KEY("vram-full", vram_fullest_percent),
    KEY("temperature", temperature_celsius),
    KEY("temp", temperature_celsius),
    KEY("power", power_watts),
    KEY("nvlink", nvlink_gpus),
};

struct key {
    const char *name;
    const struct field *field;
};

/* A text counts as equal if it matches a pattern, and else as more. */
enum relation {
    LESS = 1,
    EQUAL = 2,
    MORE = 4
};

static const struct {
    const char *sign;
    unsigned passes;
    bool takes_text;
} operators[] = {{"=", EQUAL, true},   {"==", EQUAL, true}, {"!=", LESS | MORE, true}, {"<", LESS},
                 {"<=", LESS | EQUAL}, {">", MORE},         {">=", MORE | EQUAL}};

struct worker_filter {
    const struct field *field;
    unsigned passes; /* These are the relations of a worker's value to the filter's that pass. */
    double number;
    struct name_list patterns;
};

static int find_key(struct key *key, const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        *key = (struct key){keys[i].name, field_at(worker_row_type(), keys[i].offset)};
        if (strcasecmp(name, key->name) == 0 || strcasecmp(name, key->field->name) == 0)
            return 0;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", keys[i].name);
    error_set(err, "unknown key '%s'; the keys are %s", name, names.data);
    buffer_free(&names);
    return -1;
}

static bool matches(const char *pattern, const char *text)
{
    return strcasecmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_CASEFOLD) == 0;
}

static int parse_patterns(struct worker_filter *filter, char *text, struct error *err)
{
    for (char *pattern; (pattern = strsep(&text, ","));) {
        bool is_possible = filter->field->kind != FIELD_CHOICE;
        pattern = text_trim(pattern);
        for (enum worker_state state = 0; state < WORKER_STATE_UNKNOWN; state++)
            is_possible |= matches(pattern, worker_state_name(state));
        if (!is_possible)
            return error_set(err, "'%s' is no state; they are busy, idle, up, degraded, stale, error and dead",
                             pattern);
        name_list_add(&filter->patterns, pattern);
    }
    return 0;
}

static int parse_value(struct worker_filter *filter, struct key key, bool takes_text, char *text, struct error *err)
{
    enum unit unit = key.field->unit;
    if (key.field->kind != FIELD_NUMBER)
        return takes_text ? parse_patterns(filter, text, err)
                          : error_set(err, "%s is text, so it takes = or !=", key.name);
    if (unit == UNIT_BYTES)
        return parse_bytes(text, &filter->number)
                   ? 0
                   : error_set(err, "%s takes a size with its unit, such as 40GiB, not '%s'", key.name, text);
    const char *symbol = unit == UNIT_PERCENT ? "%" : unit == UNIT_CELSIUS ? "C" : unit == UNIT_WATTS ? "W" : "";
    size_t length = strlen(text), symbol_length = strlen(symbol);
    if (length > symbol_length && strcasecmp(text + length - symbol_length, symbol) == 0)
        text[length - symbol_length] = '\0';
    return parse_number(text_trim(text), &filter->number)
               ? 0
               : error_set(err, "%s takes a number, not '%s'", key.name, text);
}

static int parse_filter(struct worker_filter *filter, const char *text, struct error *err)
{
    size_t start = strcspn(text, "<>=!"), length = strspn(text + start, "<>=!"), op = 0;
    while (op < COUNT_OF(operators) &&
           (strlen(operators[op].sign) != length || !text_starts_with(text + start, operators[op].sign)))
        op++;
    if (op == COUNT_OF(operators))
        return error_set(err, "the filter '%s' must be like 'gpu>50' or 'state=idle'; quote it for the shell", text);
    char *copy = xstrdup(text);
    struct key key;
    copy[start] = '\0';
    int rc = find_key(&key, text_trim(copy), err);
    *filter = (struct worker_filter){key.field, operators[op].passes};
    if (rc == 0)
        rc = parse_value(filter, key, operators[op].takes_text, text_trim(copy + start + length), err);
    /* A worker's figures are rounded in the same way, so that equal ones compare equal. */
    filter->number = round_for_storage(filter->number);
    free(copy);
    return rc;
}

int selection_add_filters(struct selection *selection, const struct name_list *texts, struct error *err)
{
    ARRAY_EACH (text, *texts)
        if (parse_filter(ARRAY_PUSH(selection->filters), *text, err) < 0)
            return -1;
    return 0;
}

int selection_set_order(struct selection *selection, const char *name, bool is_reversed, struct error *err)
{
    struct key key;
    if (find_key(&key, name, err) < 0)
        return -1;
    selection->order = (struct worker_order){key.field, (key.field->kind == FIELD_NUMBER) != is_reversed};
    return 0;
}

static struct value value_in(const struct worker *worker, const struct field *field)
{
    return (struct value){field, (void *)&worker->row};
}

static const char *text_of(struct value value)
{
    return *(char *const *)value_address(value);
}

static bool passes(const struct worker *worker, const struct worker_filter *filter)
{
    struct value value = value_in(worker, filter->field);
    if (!value_is_known(value))
        return false;
    int sign = filter->field->kind == FIELD_NUMBER ? compare_numbers(value_figure(value).value, filter->number) : 1;
    ARRAY_EACH (pattern, filter->patterns)
        if (matches(*pattern,
                    filter->field->kind == FIELD_CHOICE ? worker_state_name(worker->row.state) : text_of(value)))
            sign = 0;
    return filter->passes & (sign < 0 ? LESS : sign > 0 ? MORE : EQUAL);
}

static int compare_workers(const void *first, const void *second, void *context)
{
    const struct worker_order *order = context;
    const struct worker *a = *(const struct worker *const *)first, *b = *(const struct worker *const *)second;
    struct value left = value_in(a, order->field), right = value_in(b, order->field);
    if (value_is_known(left) != value_is_known(right))
        return value_is_known(left) ? -1 : 1;
    int sign = !value_is_known(left)                ? 0
               : order->field->kind == FIELD_CHOICE ? compare_numbers(a->row.state, b->row.state)
               : order->field->kind == FIELD_TEXT
                   ? strverscmp(text_of(left), text_of(right))
                   : compare_numbers(value_figure(left).value, value_figure(right).value);
    if (sign)
        return order->is_descending ? -sign : sign;
    return worker_compare_names(a->row.host, a->row.address, b->row.host, b->row.address);
}

struct selected_workers selection_apply(const struct selection *selection, const struct workers *workers)
{
    struct selected_workers selected = {0};
    ARRAY_EACH (worker, *workers) {
        bool passes_all = true;
        ARRAY_EACH (filter, selection->filters)
            passes_all &= passes(worker, filter);
        if (passes_all)
            *ARRAY_PUSH(selected) = worker;
    }
    if (selected.count && selection->order.field)
        qsort_r((void *)selected.items, selected.count, sizeof(*selected.items), compare_workers,
                (void *)&selection->order);
    return selected;
}

void selection_free(struct selection *selection)
{
    ARRAY_EACH (filter, selection->filters)
        name_list_free(&filter->patterns);
    free(selection->filters.items);
}
