#include "libexec/http/requests.h"

#include "base/text.h"
#include "fleet/access.h"
#include "viewer/loopback.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BEARER "Bearer "

static const char *header(const struct request *request, const char *name, const char *fallback)
{
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
    return value ? value : fallback;
}

static const struct route *find_route(const struct http_site *site, const char *path)
{
    for (const struct route *route = site->routes; route->path; route++)
        if (text_equal(route->path, path))
            return route;
    return NULL;
}

static bool has_token(const struct http_site *site, const struct request *request)
{
    const char *given = header(request, MHD_HTTP_HEADER_AUTHORIZATION, "");
    if (strncasecmp(given, BEARER, strlen(BEARER)) == 0)
        return access_token_matches(site->token, given + strlen(BEARER));
    /* A browser can only be asked for a password. */
    char *password = NULL, *user = MHD_basic_auth_get_username_password(request->connection, &password);
    bool matches = password && access_token_matches(site->token, password);
    MHD_free(user);
    MHD_free(password);
    return matches;
}

static bool is_from_owner(const struct request *request)
{
    return loopback_peer_is_trusted(
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

static bool refuse(struct reply *reply, unsigned status, const char *reason)
{
    reply->status = status;
    buffer_printf(&reply->body, "%s\n", reason);
    return true;
}

bool request_is_refused(const struct http_site *site, const struct request *request, struct reply *reply)
{
    const struct route *route = find_route(site, request->path);
    if (!text_equal(request->method, MHD_HTTP_METHOD_GET) && !text_equal(request->method, MHD_HTTP_METHOD_HEAD))
        return refuse(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "This server is read-only.");
    if (!text_equal(header(request, MHD_HTTP_HEADER_CONTENT_LENGTH, "0"), "0") ||
        header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING, NULL))
        return refuse(reply, 413, "A request may have no body.");
    if (site->is_for_this_machine_only && !access_host_is_local(header(request, MHD_HTTP_HEADER_HOST, "")))
        return refuse(reply, MHD_HTTP_FORBIDDEN, "To answer under that name, it needs --token-file or --no-auth.");
    if (site->is_for_its_owner_only && !is_from_owner(request))
        return refuse(reply, MHD_HTTP_FORBIDDEN, "To answer other users, it needs --page-token-file or --no-auth.");
    if (site->token && !(route && route->is_public) && !has_token(site, request))
        return refuse(reply, MHD_HTTP_UNAUTHORIZED, "Send the token as a bearer token, or as the password.");
    return false;
}

bool request_answer(const struct http_site *site, const struct request *request, struct reply *reply)
{
    const struct route *route = find_route(site, request->path);
    if (route)
        route->answer(site->context, reply);
    else
        refuse(reply, MHD_HTTP_NOT_FOUND, "There is no such page.");
    return route && !(route->is_public && site->token);
}

mhd_result request_send(const struct request *request, struct reply *reply)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply->body.size, reply->body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        buffer_free(&reply->body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply->type ? reply->type : "text/plain; charset=utf-8");
    MHD_add_response_header(response, "Content-Security-Policy", reply->policy ? reply->policy : "default-src 'none'");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Cache-Control", "no-store");
    if (reply->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    if (reply->status == MHD_HTTP_UNAUTHORIZED) {
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"jobmeter\"");
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"jobmeter\"");
    }
    mhd_result result = MHD_queue_response(request->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}
