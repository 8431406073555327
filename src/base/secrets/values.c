/* Judges a value by its look, given what its name says. */
#include "base/secrets/parts.h"
#include "base/shell.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define SHORTEST_PASSWORD 7
#define LONGEST_COUNT_DIGITS 3

static bool consists_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

/* The shell puts the secret in its place later, so "$TOKEN" gives nothing away. */
static bool is_reference(const char *value)
{
    if (*value != '$')
        return false;
    if (value[1] == '{')
        return text_equal(value + 2 + strspn(value + 2, ALPHANUMERICS "_"), "}");
    return value[1] == '(' || !value[1] || (isupper((unsigned char)value[1]) && consists_of(value + 1, CAPITALS "_"));
}

static bool is_path(const char *value)
{
    const char *extension = strrchr(value, '.');
    if (strpbrk(value, BLANKS "@"))
        return false;
    if (extension && word_is_in(extension + 1, " pem key crt pub p12 pfx jks json yaml yml toml ini cfg conf env txt "
                                               "csv tsv gz tar zip pt bin parquet py sh gpg asc "))
        return true;
    if (text_starts_with(value, "./") || text_starts_with(value, "../") || text_starts_with(value, "~/") ||
        (*value == '$' && strchr(value, '/')))
        return true;
    /* Base64 has slashes too. */
    if (secret_looks_random(value, strlen(value)))
        return false;
    if (*value == '/')
        return strchr(value + 1, '/') || !strpbrk(value, CAPITALS DIGITS);
    return strchr(value, '/') && consists_of(value, SMALL_LETTERS "_-./");
}

/* A small number is a count, a fraction, or a field of sort such as "2,2n". */
static bool is_small_number(const char *value)
{
    size_t digits = strspn(value, DIGITS);
    const char *rest = value + digits;
    return digits && digits <= LONGEST_COUNT_DIGITS &&
           (strlen(rest) <= 1 || (strchr(".,e", *rest) && consists_of(rest, DIGITS ".,-eghnr")));
}

/* A language model's vocabulary has tokens such as "<|endoftext|>" and "[MASK]". */
static bool is_vocabulary_token(const char *value)
{
    return (*value == '<' && text_ends_with(value, ">")) ||
           (*value == '[' && text_equal(value + 1 + strspn(value + 1, CAPITALS), "]"));
}

static bool looks_like_password(const char *value)
{
    bool is_varied = strpbrk(value, DIGITS "!@#$%^*") && strpbrk(value, SMALL_LETTERS CAPITALS);
    bool is_name = strpbrk(value, "-_.") && !strpbrk(value, CAPITALS "!@#$%^*");
    return strlen(value) >= SHORTEST_PASSWORD && is_varied && !is_name && !strpbrk(value, BLANKS "/=:,");
}

bool secret_value_needs_mask(enum secrecy secrecy, const char *value, size_t length)
{
    if (!secrecy || !length)
        return false;
    char start[LONGEST_JUDGED_VALUE + 1] = "";
    memcpy(start, value, length < LONGEST_JUDGED_VALUE ? length : LONGEST_JUDGED_VALUE);
    if (is_reference(start) ||
        word_is_in(start, " true false True False TRUE FALSE yes no on off none None null - 0 1 "))
        return false;
    /* A shell writes a quote within quotes as '"'"'. */
    if (consists_of(start, "\"'"))
        return false;
    if (secrecy == SECRECY_CERTAIN)
        return true;
    if (is_path(start) || is_small_number(start) || is_vocabulary_token(start) ||
        word_is_in(start,
                   " id name value text label time date auto default latest basic digest bearer oauth ldap kerberos "
                   "gssapi token password trust md5 main app "))
        return false;
    return secrecy == SECRECY_LIKELY || looks_like_password(start);
}

void secret_mark(const struct secret_word *word, const char *start, size_t length, enum secret_mark mark)
{
    unsigned char *marks = word->marks + (start - word->text);
    for (size_t i = 0; i < length; i++)
        if (marks[i] < mark)
            marks[i] = (unsigned char)mark;
}

bool secret_mark_value(const struct secret_word *word, enum secrecy secrecy, const char *value, size_t length)
{
    bool counts = secret_value_needs_mask(secrecy, value, length);
    if (counts)
        secret_mark(word, value, length, MARK_SECRET);
    return counts;
}

void secret_mark_key_as_user(const struct secret_word *word, enum secrecy secrecy, const char *login, size_t length)
{
    static const char *const fillers[] = {"", "x", "X", "x-oauth-basic", "api_token", NULL};
    const char *colon = memchr(login, ':', length);
    size_t user = colon ? (size_t)(colon - login) : 0;
    for (const char *const *filler = fillers; colon && *filler; filler++)
        if (user + 1 + strlen(*filler) == length && text_starts_with(colon + 1, *filler))
            secret_mark_value(word, secrecy, login, user);
}
