#include "base/secrets.h"

#include "base/buffer.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define MASK "***"
#define BLANKS " \t\n"
#define SHORTEST_TOKEN 20

static size_t name_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
}

static bool is_secret_word(const char *word)
{
    static const char *const whole[] = {"key",    "pass", "pwd", "pw",       "auth",   "creds",
                                        "cookie", "sig",  "pat", "passcode", "bearer", NULL};
    static const char *const endings[] = {
        "token",     "password",   "passwd",     "passphrase",  "secret",        "secrets",   "apikey",  "accesskey",
        "secretkey", "privatekey", "licensekey", "credentials", "authorization", "signature", "authkey", "credential",
        "passwords", "aikey",      "dbpass",     "rootpass",    "userpass",      "adminpass",
    };
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(word, endings[i]))
            return true;
    return text_is_one_of(word, whole);
}

/* Judged word by word, so that "--hf-token" and "apiKey" count and "--tokenizer" and "--max-tokens" do not. */
static bool is_secret_name(const char *name, size_t length)
{
    char word[64];
    size_t used = 0;
    bool grants_access = false;
    if (text_starts_with(name + strspn(name, "-"), "no-"))
        return false;
    for (size_t i = 0; i <= length; i++) {
        bool letter = i < length && isalpha((unsigned char)name[i]);
        bool hump = letter && i > 0 && isupper((unsigned char)name[i]) && islower((unsigned char)name[i - 1]);
        if (!letter || hump) {
            word[used] = '\0';
            if (is_secret_word(word) || (grants_access && (text_equal(word, "keys") || text_equal(word, "tokens"))))
                return true;
            grants_access = text_is_one_of(word, (const char *const[]){"api", "access", "auth", "license", NULL});
            used = 0;
        }
        if (letter && used + 1 < sizeof(word))
            word[used++] = (char)tolower((unsigned char)name[i]);
    }
    return false;
}

/* Tokens whose issuers give them a prefix. The digit or capital tells them from names like hf_model_checkpoint. */
static bool is_known_token(const char *word, size_t length)
{
    static const char *const prefixes[] = {"hf_",  "sk-",   "ghp_",  "gho_",   "ghs_", "github_pat_",
                                           "AKIA", "xoxb-", "xoxp-", "glpat-", "AIza", "eyJ"};
    bool varied = false;
    for (size_t i = 0; i < length; i++) {
        if (word[i] == '.' && !text_starts_with(word, "eyJ"))
            return false;
        varied = varied || isdigit((unsigned char)word[i]) || isupper((unsigned char)word[i]);
    }
    for (size_t i = 0; varied && length >= SHORTEST_TOKEN && i < COUNT_OF(prefixes); i++)
        if (text_starts_with(word, prefixes[i]))
            return true;
    return false;
}

/* Masks a value inside longer text, as a shell would delimit it, and returns what follows. */
static const char *mask_value(struct buffer *out, const char *value)
{
    const char *end = value;
    while (*end && !strchr(BLANKS "&;|", *end)) {
        const char *closing = *end == '"' || *end == '\'' ? strchr(end + 1, *end) : NULL;
        if (closing && end == value) {
            buffer_printf(out, "%c" MASK "%c", *value, *value);
            return closing + 1;
        }
        end = closing ? closing + 1 : end + 1 + (*end == '\\' && end[1]);
    }
    if (end > value)
        buffer_add(out, MASK);
    return end;
}

/* `rest` follows "://". Masks the password in "user:password@host", or a lone long "token@host". */
static const char *mask_url_login(struct buffer *out, const char *rest)
{
    /* A password can hold a slash. A port has digits after its colon. */
    size_t authority = strcspn(rest, BLANKS "/");
    const char *first_colon = memchr(rest, ':', authority);
    bool has_password =
        first_colon && strspn(first_colon + 1, "0123456789") < (size_t)(rest + authority - first_colon - 1);
    const char *at = memrchr(rest, '@', authority);
    if (!at && has_password)
        at = memchr(rest, '@', strcspn(rest, BLANKS));
    if (!at)
        return rest;
    const char *colon = memchr(rest, ':', (size_t)(at - rest));
    if (!colon && at - rest < SHORTEST_TOKEN)
        return rest;
    buffer_append(out, rest, colon ? (size_t)(colon + 1 - rest) : 0);
    buffer_add(out, MASK);
    return at;
}

/* Where the value of the secret name that ends at `rest` starts, or NULL if none follows. */
static const char *value_after(const char *rest, bool is_flag)
{
    const char *separator = rest + strspn(rest, "\"'");
    separator += strspn(separator, BLANKS);
    if (*separator == '=' || *separator == ':' || (is_flag && *separator == ',' && separator > rest)) {
        const char *value = separator + 1 + strspn(separator + 1, BLANKS);
        bool scheme = strncasecmp(value, "bearer ", 7) == 0 || strncasecmp(value, "basic ", 6) == 0 ||
                      strncasecmp(value, "token ", 6) == 0;
        return scheme ? strchr(value, ' ') + 1 : value;
    }
    const char *value = rest + strspn(rest, BLANKS);
    return is_flag && value > rest && !text_starts_with(value, "--") ? value : NULL;
}

/* Flags do, and so do "Bearer" and keys as in "aws configure set aws_secret_access_key". File names do not. */
static bool takes_next_word(const char *name, size_t length)
{
    return *name == '-' || strncasecmp(name, "bearer", length) == 0 ||
           (memchr(name, '_', length) && !memchr(name, '.', length));
}

static bool is_login_flag(const char *name, size_t length)
{
    return (length == 2 && text_starts_with(name, "-u")) || (length == 6 && text_starts_with(name, "--user"));
}

/* In "user:password", but not in Docker's "1000:1000". */
static const char *login_colon(const char *login)
{
    const char *colon = memchr(login, ':', strcspn(login, BLANKS));
    return colon && strspn(colon + 1, "0123456789") < strcspn(colon + 1, BLANKS) ? colon : NULL;
}

/* An argument may be a whole script (sh -c), a URL, a header or JSON. */
static void mask_text(struct buffer *out, const char *text)
{
    for (const char *at = text; *at;) {
        if (text_starts_with(at, "://")) {
            buffer_add(out, "://");
            at = mask_url_login(out, at + 3);
            continue;
        }
        size_t length = name_length(at);
        if (is_known_token(at, length)) {
            buffer_add(out, MASK);
            at += length;
            continue;
        }
        if (strncasecmp(at, "cookie:", strlen("cookie:")) == 0) {
            buffer_printf(out, "%.7s " MASK, at);
            at += strcspn(at, "\"'\n");
            continue;
        }
        if (is_login_flag(at, length) && strchr(BLANKS "=", at[length]) && at[length] && login_colon(at + length + 1)) {
            const char *password = login_colon(at + length + 1) + 1;
            buffer_append(out, at, (size_t)(password - at));
            buffer_add(out, MASK);
            at = password + strcspn(password, BLANKS "\"';&|");
            continue;
        }
        const char *value = is_secret_name(at, length) ? value_after(at + length, takes_next_word(at, length)) : NULL;
        const char *next = value ? value : at + (length ? length : 1);
        buffer_append(out, at, (size_t)(next - at));
        at = value ? mask_value(out, value) : next;
    }
}

static bool is_secret_flag(const char *argument)
{
    size_t length = name_length(argument);
    return length && !argument[length] && takes_next_word(argument, length) && is_secret_name(argument, length);
}

/* The argument after "-c" is a script, where "TOKEN=x ./train" has a value that ends at the blank. */
static bool is_secret_assignment(const char *argument, const char *previous)
{
    size_t length = name_length(argument);
    bool is_script = *previous == '-' && previous[1] != '-' && text_ends_with(previous, "c");
    return !is_script && argument[length] == '=' && is_secret_name(argument, length);
}

json_t *secrets_mask_command(char *const *command)
{
    json_t *masked = json_array();
    struct buffer out = {0};
    for (size_t i = 0; command[i]; i++) {
        const char *previous = i ? command[i - 1] : "";
        buffer_truncate(&out, 0);
        if (i > 1 && is_secret_flag(previous) && !text_starts_with(command[i], "--"))
            buffer_add(&out, MASK);
        else if (is_login_flag(previous, strlen(previous)) && login_colon(command[i]) && !strchr(command[i], ' '))
            buffer_printf(&out, "%.*s" MASK, (int)(login_colon(command[i]) + 1 - command[i]), command[i]);
        else if (is_secret_assignment(command[i], previous))
            buffer_printf(&out, "%.*s=" MASK, (int)name_length(command[i]), command[i]);
        else
            mask_text(&out, command[i]);
        json_array_append_new(masked, json_text(buffer_text(&out)));
    }
    buffer_free(&out);
    return masked;
}
