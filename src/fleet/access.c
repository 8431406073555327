#include "fleet/access.h"

#include "base/lines.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"
#include "capture/metadata.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define LONGEST_TOKEN 4096

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

static int resolve(struct access *access, const char *listen, struct error *err)
{
    const char *colon = strrchr(listen, ':'), *cursor = colon ? colon + 1 : "";
    uint64_t port;
    char host[NI_MAXHOST], service[8];
    int length = colon ? (int)(colon - listen) : 0, bracket = length > 2 && *listen == '[' && colon[-1] == ']';
    snprintf(host, sizeof(host), "%.*s", length - 2 * bracket, listen + bracket);
    if (!scan_u64(&cursor, &port) || *cursor || port > UINT16_MAX || (!bracket && strchr(host, ':')))
        return error_set(err, "--listen: '%s' is not ADDR:PORT, as in 127.0.0.1:9612, 0.0.0.0:9612 or [::]:9612",
                         listen);
    snprintf(service, sizeof(service), "%u", (unsigned)port);
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(*host ? host : "0.0.0.0", service, &hints, &found);
    if (code || !found)
        return error_set(err, "--listen: cannot find the address of '%s': %s", host, gai_strerror(code));
    const struct addrinfo *chosen = found;
    /* Of a name's addresses, every client tries the IPv4 one. */
    for (const struct addrinfo *next = found; next && chosen->ai_family != AF_INET; next = next->ai_next)
        chosen = next->ai_family == AF_INET ? next : chosen;
    memcpy(&access->address, chosen->ai_addr, chosen->ai_addrlen);
    access->address_size = chosen->ai_addrlen;
    access->is_loopback = is_loopback(&access->address);
    freeaddrinfo(found);
    return 0;
}

int access_plan(struct access *access, const struct server_options *options, struct error *err)
{
    const char *listen = text_or(options->listen, "");
    *access = (struct access){0};
    if (resolve(access, listen, err) < 0)
        return -1;
    if (options->token_file && options->is_open_to_all)
        return error_set(err, "--token-file and --no-auth contradict each other");
    if (!options->cert_file != !options->key_file)
        return error_set(err, "TLS needs both --cert and --key");
    if (options->is_for_its_owner_only && access->address.ss_family != AF_INET)
        return error_set(err, "users cannot be told apart on %s; use 127.0.0.1, --page-token-file or --no-auth",
                         listen);
    if (!access->is_loopback && !options->token_file && !options->is_open_to_all)
        return error_set(err, "other machines can reach %s, so it needs --token-file FILE, or else --no-auth", listen);
    return 0;
}

static bool fits_a_header(const char *token)
{
    for (const char *letter = token; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            return false;
    return strlen(token) <= LONGEST_TOKEN;
}

char *access_read_token(const char *path, struct error *err)
{
    struct line_reader *lines = line_reader_open(path, err);
    if (!lines)
        return NULL;
    char *token = NULL, *line;
    int status;
    while ((status = line_reader_next(lines, &line, err)) > 0) {
        line = text_trim(line);
        if (*line && (token || !fits_a_header(line))) {
            status = error_set(err, "%s, line %ld: a token is one word of at most %d ASCII characters", path,
                               line_reader_number(lines), LONGEST_TOKEN);
            break;
        }
        token = *line ? xstrdup(line) : token;
    }
    line_reader_close(lines);
    if (status == 0 && token)
        return token;
    if (status == 0)
        error_set(err, "%s holds no token", path);
    error_advise(err, 0, "Make one with: (umask 077; head -c 24 /dev/urandom | base64 > FILE)");
    free(token);
    return NULL;
}

bool access_token_matches(const char *token, const char *given)
{
    size_t length = strlen(token), given_length = strlen(given);
    volatile unsigned char difference = length != given_length;
    for (size_t i = 0; i < given_length; i++)
        difference |= (unsigned char)(given[i] ^ token[i % length]);
    return !difference;
}

bool access_host_is_local(const char *header)
{
    char name[NI_MAXHOST];
    struct in_addr address;
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(header, ":"), header);
    /* No one can register a name without a dot, and the start of an IPv6 address has none. */
    return !strchr(name, '.') || inet_pton(AF_INET, name, &address) == 1 || text_ends_with(name, ".localhost") ||
           strcasecmp(name, metadata_host_name().text) == 0;
}
