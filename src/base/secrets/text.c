/* Finds secrets by what stands before them in free text, which may be a script, a URL, a header, JSON or SQL. */
#include "base/text.h"
#include "base/secrets/parts.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#define QUOTES "\"'"
#define LONGEST_LOGIN 512

static bool is_one_of(char c, const char *characters)
{
    return c && strchr(characters, c);
}

static bool ends_with_any_case(const char *name, size_t length, const char *ending)
{
    return length >= strlen(ending) && strncasecmp(name + length - strlen(ending), ending, strlen(ending)) == 0;
}

static size_t span_before(const char *text, const char *stops, size_t limit)
{
    size_t length = 0;
    while (length < limit && !strchr(stops, text[length]))
        length++;
    return length;
}

/* These schemes take a token in the user's place. In "ssh://git@host" and its like, it is a name. */
static bool is_lone_token(const char *text, const char *user, size_t length)
{
    static const char *const schemes[] = {"http://", "https://", "ws://",     "wss://",
                                          "nats://", "redis://", "rediss://", NULL};
    /* The address may have ended before the "@", as in "https://host?to=me@example.org". */
    if (span_before(user, QUOTES "?,;&|", length) < length || text_starts_with(user, "git@"))
        return false;
    for (const char *const *scheme = schemes; *scheme; scheme++)
        if (ends_with_any_case(text, (size_t)(user - text), *scheme))
            return true;
    return length >= SHORTEST_KEY;
}

/* `rest` follows "://". Marks the password in "user:password@host", or the token in "token@host". */
static const char *mark_url_login(const struct secret_word *word, const char *rest)
{
    /* A password can hold a slash. A port has digits after its colon. */
    size_t authority = strcspn(rest, BLANKS "/");
    const char *colon = *rest == '[' ? NULL : memchr(rest, ':', authority), *at = memrchr(rest, '@', authority);
    if (!at && colon && colon[1] != '$' && !strchr(BLANKS QUOTES "/,;?", colon[1 + strspn(colon + 1, DIGITS)]))
        at = memchr(rest, '@', span_before(rest, BLANKS, LONGEST_LOGIN));
    if (!at)
        return rest;
    bool has_password = colon && colon < at;
    size_t user = (size_t)((has_password ? colon : at) - rest);
    if (has_password)
        secret_mark_value(word, SECRECY_CERTAIN, colon + 1, (size_t)(at - colon - 1));
    if (is_lone_token(word->text, rest, user))
        secret_mark_key_as_user(word, SECRECY_CERTAIN, rest, (size_t)(at - rest));
    if (has_password ? secret_looks_random(rest, user) : is_lone_token(word->text, rest, user))
        secret_mark_value(word, SECRECY_CERTAIN, rest, user);
    return at;
}

static size_t quoted_length(const char *value, char quote, size_t limit)
{
    size_t length = 0;
    while (length < limit && value[length] && value[length] != quote)
        length += value[length] == '\\' && value[length + 1] ? 2 : 1;
    return length;
}

/* In a list such as "user=me,password=a,b,port=1", only a comma before another name ends the value. */
static size_t bare_length(const char *value, const char *stops, size_t limit)
{
    size_t length = 0;
    for (; length < limit && !strchr(stops, value[length]); length++)
        if (value[length] == ',' && value[length + 1 + strspn(value + length + 1, NAME_CHARACTERS)] == '=')
            break;
    return length;
}

static size_t value_length(const char *value, char quote, const char *stops, size_t limit)
{
    return quote ? quoted_length(value, quote, limit) : bare_length(value, stops, limit);
}

/* Returns where the search goes on. An ordinary value is searched too, so only its start is read here. */
static const char *mark_value(const struct secret_word *word, enum secrecy secrecy, const char *value,
                              const char *stops)
{
    char quote = (char)(is_one_of(*value, QUOTES) ? *value++ : '\0');
    if (!secret_value_needs_mask(secrecy, value, value_length(value, quote, stops, LONGEST_JUDGED_VALUE)))
        return value;
    size_t length = value_length(value, quote, stops, SIZE_MAX);
    secret_mark(word, value, length, MARK_SECRET);
    return value + length;
}

/* Any other word in front may be the secret's first half. */
static const char *skip_scheme(const char *value)
{
    static const char *const schemes[] = {"bearer ", "basic ", "token ", NULL};
    for (const char *const *scheme = schemes; *scheme; scheme++)
        if (strncasecmp(value, *scheme, strlen(*scheme)) == 0)
            return value + strlen(*scheme) + strspn(value + strlen(*scheme), " ");
    return value;
}

static const char *mark_after_colon(const struct secret_word *word, const char *name, size_t length,
                                    enum secrecy secrecy, const char *colon)
{
    const char *value = colon + 1 + strspn(colon + 1, " \t");
    bool is_in_path = name > word->text && name[-1] == '/';
    /* "/password:x" is an option in the style of Windows. */
    if (is_in_path && secrecy == SECRECY_CERTAIN && *value != '/')
        is_in_path = name - 1 > word->text && !is_one_of(name[-2], BLANKS QUOTES);
    if (colon[1] == ':' || text_starts_with(colon, "://") || is_in_path)
        return colon;
    if (colon > name + length)
        return *value == '{' ? value : mark_value(word, secrecy, value + (*value == '['), BLANKS ",}]");
    /* A header's value has blanks and quotes in it, and ends with its line or with the quote that it began in. */
    bool is_header = memchr(name, '-', length) || ends_with_any_case(name, length, "authorization") ||
                     ends_with_any_case(name, length, "cookie");
    if (name == word->text)
        return mark_value(word, secrecy, skip_scheme(value), is_header || value > colon + 1 ? "\r\n" : BLANKS);
    if (is_header && is_one_of(name[-1], QUOTES))
        return mark_value(word, secrecy, skip_scheme(value), name[-1] == '"' ? "\r\n\"" : "\r\n'");
    return mark_value(word, secrecy, skip_scheme(value),
                      is_header && value > colon + 1 ? "\r\n" QUOTES : BLANKS QUOTES "&;|,}");
}

/* SQL announces a password with "IDENTIFIED BY 'x'" or "WITH PASSWORD 'x'". */
static bool announces_sql_password(const char *text, const char *name, size_t length)
{
    return ends_with_any_case(text, (size_t)(name + length - text), "identified by") ||
           ends_with_any_case(text, (size_t)(name + length - text), "_password by") ||
           (length == strlen("password") && ends_with_any_case(name, length, "password"));
}

/* Marks the password in "user:password@host". Without a scheme it may also be "npm:package@latest", so a port or the
 * look decides. */
static void mark_bare_login(const struct secret_word *word, const char *password)
{
    size_t length = span_before(password, BLANKS "@:/", LONGEST_JUDGED_VALUE);
    if (password[length] != '@' || text_starts_with(password + length, "@sha256:"))
        return;
    const char *host = password + length + 1, *port = host + strspn(host, NAME_CHARACTERS);
    bool is_server = text_starts_with(host, "tcp(") || (*port == ':' && is_one_of(port[1], DIGITS));
    secret_mark_value(word, is_server ? SECRECY_CERTAIN : SECRECY_POSSIBLE, password, length);
}

/* Oracle names a server as "db:1521/service", "//db/service" or "(DESCRIPTION=...)". */
static bool is_oracle_server(const char *host)
{
    const char *port = host + strspn(host, NAME_CHARACTERS);
    size_t digits = *port == ':' ? strspn(port + 1, DIGITS) : 0;
    return text_starts_with(host, "//") || *host == '(' || (digits && !isalnum((unsigned char)port[1 + digits]));
}

/* Oracle writes "user/password@database". Outside a JDBC address it may be "owner/repository@branch". */
static void mark_oracle_login(const struct secret_word *word, const char *user, const char *password)
{
    static const char *const drivers[] = {"oracle:thin:", "oracle:oci:", "oracle:oci8:", NULL};
    bool has_driver = false;
    for (const char *const *driver = drivers; *driver; driver++)
        has_driver = has_driver || ends_with_any_case(word->text, (size_t)(user - word->text), *driver);
    bool is_quoted = *password == '"', is_in_path = user > word->text && user[-1] == '/';
    password += is_quoted;
    size_t length = span_before(password,
                                is_quoted    ? "\""
                                : has_driver ? BLANKS "@"
                                             : BLANKS "@/",
                                LONGEST_JUDGED_VALUE);
    const char *at = password + length + (password[length] == '"');
    if (*at == '@' && (has_driver || (!is_in_path && is_oracle_server(at + 1))))
        secret_mark_value(word, SECRECY_CERTAIN, password, length);
}

static const char *mark_after_name(const struct secret_word *word, const char *name, size_t length)
{
    const char *end = name + length, *next = end + strspn(end, " \t");
    if (next > end && is_one_of(*next, QUOTES) && announces_sql_password(word->text, name, length))
        return mark_value(word, SECRECY_CERTAIN, next, "");
    /* The name may be quoted, as in JSON, or an index, as in env["TOKEN"] = "x". */
    const char *closed = end + is_one_of(*end, QUOTES);
    closed += *closed == ']';
    const char *sign = closed + strspn(closed, " \t");
    enum secrecy secrecy = *sign == '=' || *sign == ':' ? secret_name_rate(name, length) : SECRECY_NONE;
    if (!secrecy && *end == ':')
        mark_bare_login(word, end + 1);
    if (*end == '/')
        mark_oracle_login(word, name, end + 1);
    if (!secrecy)
        return end;
    if (*sign == ':')
        return mark_after_colon(word, name, length, secrecy, sign);
    /* In a shell, "TOKEN= command" has an empty value. */
    const char *value = sign + 1 + (sign > closed ? strspn(sign + 1, " \t") : 0);
    bool is_argument = name > word->text && name[-1] == '(';
    return mark_value(word, secrecy, skip_scheme(value), is_argument ? BLANKS ",)" : BLANKS QUOTES "&;|");
}

static const char *mark_private_key(const struct secret_word *word, const char *body)
{
    const char *end = body;
    while (*end && !text_starts_with(end, "-----END"))
        end++;
    secret_mark(word, body, (size_t)(end - body), MARK_SECRET);
    return end;
}

void secrets_mark_text(const struct secret_word *word)
{
    static const char key_heading[] = "PRIVATE KEY-----";
    for (const char *at = word->text; *at;) {
        size_t length = strspn(at, NAME_CHARACTERS);
        if (text_starts_with(at, key_heading))
            at = mark_private_key(word, at + strlen(key_heading));
        else if (length)
            at = mark_after_name(word, at, length);
        else if (text_starts_with(at, "://"))
            at = mark_url_login(word, at + strlen("://"));
        else
            at++;
    }
}
