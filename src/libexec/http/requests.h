/* Decides on one request, and answers it. */
#pragma once

#include "libexec/http/route.h"

#include <microhttpd.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

struct http_site {
    const struct route *routes;
    void *context;
    char *token; /* It is NULL where no token is needed. */
    bool is_for_this_machine_only, is_for_its_owner_only;
};

struct request {
    struct MHD_Connection *connection;
    const char *method, *path;
};

/* Fills in the reply and returns true for a request that is refused by its headers alone. */
bool request_is_refused(const struct http_site *site, const struct request *request, struct reply *reply);
/* Returns whether the request has earned a connection that stays open. */
bool request_answer(const struct http_site *site, const struct request *request, struct reply *reply);
/* Takes the body. */
mhd_result request_send(const struct request *request, struct reply *reply);
