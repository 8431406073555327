#include "fleet/hosts.h"

#include "base/hostlist.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define AGENT_PORT 9612
/* MPICH's "host:4" counts slots. An agent that is not root cannot listen below this port, and no node has more. */
#define FIRST_UNPRIVILEGED_PORT 1024
#define HTTP_PORT 80
#define HTTPS_PORT 443
#define LONGEST_WORD 1024
#define LONGEST_ROW 16384

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

static bool is_ipv6(const char *text, size_t length)
{
    struct in6_addr address;
    char *copy = xformat("%.*s", (int)length, text);
    bool is = inet_pton(AF_INET6, copy, &address) == 1;
    free(copy);
    return is;
}

/* A resolver would take "9400" or "10.1" for an address. */
static bool is_host_name(const char *name)
{
    struct in_addr address;
    if (!name[strspn(name, DIGITS ".")])
        return inet_pton(AF_INET, name, &address) == 1;
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_' && (c == name || !strchr(".-", *c)))
            return false;
    return true;
}

/* Cuts "HOST:PORT" in two, and gives the port's text or NULL. */
static char *cut_port(char *authority)
{
    char *colon = strchr(authority + (*authority == '[' ? strcspn(authority, "]") : 0), ':');
    if (!colon || is_ipv6(authority, strlen(authority)))
        return NULL;
    *colon = '\0';
    return colon + 1;
}

/* Says whether the number after a host counts slots. Intel MPI and MVAPICH let an interface follow: "host:4:ib0". */
static bool counts_slots(struct host_list *list, const char *host, const char *number)
{
    char *end;
    long count = isdigit((unsigned char)*number) ? strtol(number, &end, 10) : 0;
    if (count < 1 || count >= FIRST_UNPRIVILEGED_PORT || (*end && !(*end == ':' && isalpha((unsigned char)end[1]))))
        return false;
    if (*end || (count != HTTP_PORT && count != HTTPS_PORT))
        return true;
    if (count == HTTP_PORT && !list->has_warned_of_port_80) {
        say("warning: the 80 after %s is taken for a port, but may count MPI's slots. Write http://%s:80 for the "
            "port, or leave the number out.",
            host, host);
        list->has_warned_of_port_80 = true;
    }
    return false;
}

static void drop_suffix(char *text, const char *suffix)
{
    if (text_ends_with(text, suffix))
        text[strlen(text) - strlen(suffix)] = '\0';
}

/* A host may be followed by a number that is a port or a count of slots, or have a cell in a column of ports. */
struct port_hints {
    const char *number, *port;
};

static int add_host(struct host_list *list, const char *word, struct port_hints hints, struct error *err)
{
    const char *scheme = list->uses_tls ? "https" : "http", *rest = strstr(word, "://");
    if (rest && strncasecmp(word, "http://", 7) != 0 && strncasecmp(word, "https://", 8) != 0)
        return error_set(err, "'%s' is neither http nor https", word);
    /* Open MPI's "user@host" names the login for ssh. */
    size_t user_length = strcspn(word, "@:/");
    if (user_length && word[user_length] == '@' && word[user_length + 1] && !rest)
        word += user_length + 1;
    if (strchr(word, '@'))
        return error_set(err, "a host cannot have a user or a password; agents take a token from --token-file");
    scheme = !rest ? scheme : rest - word == 5 ? "https" : "http";
    rest = rest ? rest + 3 : word;

    char name[LONGEST_WORD], path[LONGEST_WORD];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, "/"), rest);
    text_copy(path, sizeof(path), rest + strcspn(rest, "/"));
    drop_suffix(path, "/");
    drop_suffix(path, "/status");
    drop_suffix(path, "/metrics");
    if (*path && is_digits(path + 1) && rest == word)
        return error_set(err, "'%s' looks like a network; name its hosts with a range, as in node[01-20]", word);
    const char *port = cut_port(name);
    size_t length = strlen(name);
    bool is_bare = is_ipv6(name, length), is_bracketed = *name == '[' && length > 2 && name[length - 1] == ']';
    if (!is_bare && !(is_bracketed ? is_ipv6(name + 1, length - 2) : is_host_name(name)))
        return error_set(err, "'%s' is no host name or address", word);

    port = port ? port : hints.number;
    bool is_url = rest != word || strchr(word, '/');
    if (!port || (!is_url && counts_slots(list, name, port)))
        port = hints.port;
    long number = !port ? AGENT_PORT : is_digits(port) ? strtol(port, NULL, 10) : 0;
    if (number < 1 || number > 65535)
        return error_set(err, "the port of '%s' is '%s', but must be from 1 to 65535", word, port);
    if (list->urls.count >= MAX_HOSTS)
        return error_set(err, "there are more than %d hosts", MAX_HOSTS);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    text_make_printable(path);
    char *url = xformat(is_bare ? "%s://[%s]:%ld%s" : "%s://%s:%ld%s", scheme, name, number, path);
    if (text_index_add(&list->seen, url, list->urls.count) == list->urls.count)
        name_list_add(&list->urls, url);
    free(url);
    return 0;
}

/* Expands "node[01-03,07]". */
static int add_pattern(struct host_list *list, const char *word, struct port_hints hints, struct error *err)
{
    const char *open = strchr(word, '[');
    if (strlen(word) >= LONGEST_WORD)
        return error_set(err, "'%.*s...' is too long for a host", TEXT_AT_MOST(40, word));
    if (!open || is_ipv6(open + 1, strcspn(open + 1, "]")))
        return add_host(list, word, hints, err);
    struct name_list names = {0};
    int rc = hostlist_expand(word, &names, err);
    for (size_t i = 0; i < names.count && rc == 0; i++)
        rc = add_host(list, names.items[i], hints, err);
    name_list_free(&names);
    return rc;
}

/* Ends the next cell at one of `separators` that is outside quotes and brackets. Gives NULL after the last. */
static char *next_cell(char **cursor, const char *separators)
{
    char *start = *cursor, *to = start, *from = start;
    bool in_quotes = false, in_brackets = false;
    if (!start)
        return NULL;
    for (; *from && (in_quotes || in_brackets || !strchr(separators, *from)); from++) {
        in_quotes ^= *from == '"';
        in_brackets = *from == '[' || (in_brackets && *from != ']');
        if (*from != '"' && *from != '\'')
            *to++ = *from;
    }
    *cursor = *from ? from + 1 : NULL;
    *to = '\0';
    return text_trim(start);
}

/* Drops a comment, and makes plain spaces of those that come with text pasted from a page, and of DOS's end mark. */
static char *clean_line(char *line)
{
    static const char *const blanks[] = {"\xc2\xa0", "\xe2\x80\x8b", "\xe2\x80\xaf", "\xef\xbb\xbf", "\x1a"};
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        for (char *at; (at = strstr(line, blanks[i]));)
            memset(at, ' ', strlen(blanks[i]));
    for (char *at = line; (at = strchr(at, '#')); at++)
        if (at == line || isspace((unsigned char)at[-1]))
            *at = '\0';
    /* Tabs at the start may be empty cells. */
    size_t tabs = strspn(line, "\t");
    char *trimmed = text_trim(line);
    return tabs && *trimmed ? line : trimmed;
}

/* Open MPI lets blanks stand around the sign in "slots = 4". */
static void join_assignments(char *line)
{
    char *to = line;
    for (const char *from = line; *from; from++) {
        bool is_beside_sign = from[strspn(from, " \t")] == '=' || (to > line && to[-1] == '=');
        if (!isblank((unsigned char)*from) || !is_beside_sign)
            *to++ = *from;
    }
    *to = '\0';
}

static int add_words(struct host_list *list, char *line, struct error *err)
{
    const char *host = NULL;
    bool follows_setting = false, follows_number = false;
    join_assignments(line);
    for (char *word; (word = next_cell(&line, ",; \t\r\n|"));) {
        /* Grid Engine's lines go on with a queue and a binding: "node1 4 all.q@node1 UNDEFINED". */
        if (follows_number && strchr(word, '@'))
            break;
        /* MPI's and Ansible's files have settings after a host, such as "slots=4" or "binding=user:0+1,2". */
        follows_setting = strchr(word, '=') || (follows_setting && !word[strspn(word, DIGITS "+-")]);
        if (!*word || text_equal(word, "-") || follows_setting)
            continue;
        follows_number = host && is_digits(word);
        if (host && add_pattern(list, host, (struct port_hints){follows_number ? word : NULL}, err) < 0)
            return -1;
        host = follows_number ? NULL : word;
    }
    return host ? add_pattern(list, host, (struct port_hints){0}, err) : 0;
}

int host_list_add_text(struct host_list *list, const char *text, struct error *err)
{
    char *copy = xstrdup(text), *cursor = copy;
    int rc = 0;
    for (char *line; rc == 0 && (line = strsep(&cursor, "\n"));)
        rc = add_words(list, clean_line(line), err);
    free(copy);
    return rc;
}

/* The headings of a table from a spreadsheet say where its hosts are. */
struct table_layout {
    char separator[2];
    int host, port; /* These are columns, or -1. */
};

static bool is_heading(const char *cell, const char *heading)
{
    for (; *cell; cell++)
        if (!strchr(" _-:", *cell) && tolower((unsigned char)*cell) != *heading++)
            return false;
    return !*heading;
}

static bool find_layout(const char *line, struct table_layout *layout)
{
    /* The better headings come first. */
    static const char *const headings[] = {"address",  "url",      "ipaddress",   "ip",         "host",
                                           "hosts",    "hostname", "machinename", "workername", "workers",
                                           "machines", "name",     "worker",      "machine",    "node"};
    char *copy = xstrdup(line), *cursor = copy, *cell;
    size_t best = COUNT_OF(headings);
    const char *separator = strpbrk(line + strspn(line, "\t"), ",;\t|");
    *layout = (struct table_layout){{separator ? *separator : '\n'}, -1, -1};
    bool names_a_host = false;
    for (int column = 0; (cell = next_cell(&cursor, layout->separator)); column++) {
        names_a_host |= column < 2 && strpbrk(cell, DIGITS) && !strchr(cell, ' ');
        layout->port = is_heading(cell, "port") ? column : layout->port;
        for (size_t i = 0; i < best; i++) {
            if (is_heading(cell, headings[i])) {
                best = i;
                layout->host = column;
            }
        }
    }
    free(copy);
    return layout->host >= 0 && !names_a_host;
}

static int add_row(struct host_list *list, char *line, const struct table_layout *layout, struct error *err)
{
    const char *host = "", *port = NULL;
    bool is_empty = true;
    char *cell;
    for (int column = 0; (cell = next_cell(&line, layout->separator)); column++) {
        is_empty &= !*cell;
        host = column == layout->host ? cell : host;
        if (column == layout->port && *cell) {
            drop_suffix(cell, ".0"); /* pandas writes a column with gaps as floats. */
            port = cell;
        }
    }
    if (is_empty)
        return 0;
    return *host ? add_pattern(list, host, (struct port_hints){.port = port}, err)
                 : error_set(err, "column %d has no host", layout->host + 1);
}

static bool is_group_heading(const char *line)
{
    return *line == '[' && strchr(line, ']') == line + strlen(line) - 1 && !is_ipv6(line + 1, strlen(line) - 2);
}

static bool has_open_quote(const char *text)
{
    bool is_open = false;
    for (; *text; text++)
        is_open ^= *text == '"';
    return is_open;
}

static int add_table(struct host_list *list, const struct name_list *lines, const struct table_layout *layout,
                     size_t *at, struct error *err)
{
    const char *headings = lines->items[*at];
    struct buffer row = {0};
    int rc = 0;
    while (rc == 0 && ++*at < lines->count) {
        buffer_printf(&row, "%s%s", row.size ? " " : "", lines->items[*at]);
        if (has_open_quote(row.data) && row.size < LONGEST_ROW && *at + 1 < lines->count)
            continue;
        if (has_open_quote(row.data))
            rc = error_set(err, "a quotation mark here or above is never closed");
        else if (!text_equal(row.data, headings))
            rc = add_row(list, row.data, layout, err);
        buffer_truncate(&row, 0);
    }
    buffer_free(&row);
    return rc;
}

static int add_lines(struct host_list *list, const struct name_list *lines, size_t *at, struct error *err)
{
    struct table_layout layout;
    /* What stands above a table's headings is its title. */
    for (*at = 0; *at < lines->count; ++*at)
        if (find_layout(lines->items[*at], &layout) && layout.separator[0] != '\n')
            return add_table(list, lines, &layout, at, err);
    for (*at = 0; *at < lines->count && !*lines->items[*at];)
        ++*at;
    *at += *at < lines->count && find_layout(lines->items[*at], &layout);
    for (; *at < lines->count; ++*at)
        if (!is_group_heading(lines->items[*at]) && add_words(list, lines->items[*at], err) < 0)
            return -1;
    return 0;
}

int host_list_add_file(struct host_list *list, const char *path, struct error *err)
{
    struct line_reader *reader = line_reader_open(path, err);
    if (!reader)
        return -1;
    struct name_list lines = {0};
    char *line;
    int rc;
    while ((rc = line_reader_next(reader, &line, err)) > 0 && lines.count <= MAX_HOSTS)
        name_list_add(&lines, clean_line(line));
    if (rc > 0)
        rc = error_set(err, "%s has more than %d lines", path, MAX_HOSTS);
    else if (rc == 0 && line_reader_was_truncated(reader))
        rc = error_set(err, "%s is cut off", path);
    line_reader_close(reader);

    size_t at = 0;
    struct error cause = {0};
    if (rc == 0 && add_lines(list, &lines, &at, &cause) < 0) {
        text_make_printable(cause.message);
        rc = error_set(err, "%s, line %zu: %s", path, at + 1, cause.message);
    }
    name_list_free(&lines);
    return rc;
}

void host_list_free(struct host_list *list)
{
    name_list_free(&list->urls);
    text_index_free(&list->seen);
}
