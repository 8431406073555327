#include "base/hostlist.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

#define NAME_SIZE 256
#define MAX_DIGITS 18
#define SEPARATORS ", \t\n"

struct expansion {
    struct name_list *hosts;
    size_t room;
    char name[NAME_SIZE];
    const char *fault;
};

static bool fail(struct expansion *expansion, const char *fault)
{
    expansion->fault = fault;
    return false;
}

/* Returns how many digits there were, or 0 if that is no number. */
static int read_number(const char **cursor, unsigned long long *number)
{
    size_t digits = strspn(*cursor, "0123456789");
    if (digits > MAX_DIGITS)
        return 0;
    *number = strtoull(*cursor, NULL, 10);
    *cursor += digits;
    return (int)digits;
}

/* Adds the names that begin with the first `length` bytes of `name` and go on as `rest` says. Each bracket adds to the
 * name, so NAME_SIZE bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool expand(struct expansion *expansion, size_t length, const char *rest)
{
    size_t plain = strcspn(rest, "[]" SEPARATORS);
    if (length + plain + MAX_DIGITS >= NAME_SIZE)
        return fail(expansion, "a name is too long");
    length += (size_t)snprintf(expansion->name + length, plain + 1, "%.*s", (int)plain, rest);
    rest += plain;
    if (*rest != '[' && *rest != ']') {
        if (expansion->room-- == 0)
            return fail(expansion, "it names too many hosts");
        name_list_add(expansion->hosts, expansion->name);
        return true;
    }
    const char *close = strchr(rest, ']');
    if (!close || close == rest)
        return fail(expansion, "its brackets do not match");
    while (rest < close) {
        rest++;
        unsigned long long first = 0;
        int width = read_number(&rest, &first);
        unsigned long long last = first;
        if (width && *rest == '-' && (rest++, !read_number(&rest, &last)))
            width = 0;
        if (!width || last < first || (*rest != ',' && rest != close))
            return fail(expansion, "brackets must hold numbers and rising ranges");
        for (unsigned long long number = first; number <= last; number++) {
            int digits = snprintf(expansion->name + length, MAX_DIGITS + 1, "%0*llu", width, number);
            if (!expand(expansion, length + (size_t)digits, close + 1))
                return false;
        }
    }
    return true;
}

static const char *end_of_entry(const char *entry)
{
    for (bool in_brackets = false; *entry && (in_brackets || !strchr(SEPARATORS, *entry)); entry++)
        in_brackets = *entry == '[' || (in_brackets && *entry != ']');
    return entry;
}

int hostlist_expand(const char *list, struct name_list *hosts, struct error *err)
{
    struct expansion expansion = {.hosts = hosts, .room = MAX_HOSTS};
    size_t count_before = hosts->count;
    for (const char *entry = list; *(entry += strspn(entry, SEPARATORS)); entry = end_of_entry(entry)) {
        if (expand(&expansion, 0, entry))
            continue;
        while (hosts->count > count_before)
            free(hosts->items[--hosts->count]);
        return error_set(err, "cannot read the host list '%.*s': %s", TEXT_AT_MOST(100, list), expansion.fault);
    }
    return 0;
}
