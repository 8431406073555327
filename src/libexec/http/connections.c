#include "libexec/http/connections.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

/* This time is for a handshake, a request and its answer. libmicrohttpd's own timeout starts again with every byte. */
#define REQUEST_SECONDS 5.0
/* This is longer than Prometheus's usual interval, so that it keeps its connection. */
#define IDLE_SECONDS 90.0

/* libmicrohttpd then sees the end of the stream, and closes the socket itself. */
static void shut_down(struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    connection->is_closing = true;
}

static bool are_alike(const struct connection *a, const struct connection *b)
{
    return a->was_served == b->was_served && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

/* The oldest of the largest group goes, so whoever floods the server displaces only their own connections. */
static void make_room(const struct connections *connections)
{
    struct connection *chosen = NULL;
    size_t open_count = 0, largest = 0;
    ARRAY_EACH (connection, *connections)
        open_count += !(*connection)->is_closing;
    if (open_count < MAX_CONNECTIONS)
        return;
    ARRAY_EACH (connection, *connections) {
        size_t group = 0;
        ARRAY_EACH (other, *connections)
            group += !(*connection)->is_closing && !(*other)->is_closing && are_alike(*connection, *other);
        if (group > largest || (chosen && group == largest && (*connection)->since < chosen->since)) {
            chosen = *connection;
            largest = group;
        }
    }
    if (chosen)
        shut_down(chosen);
}

struct connection *connections_admit(struct connections *connections, int socket, const struct sockaddr *address)
{
    make_room(connections);
    double now = clock_monotonic();
    struct connection *connection = xmemdup(
        &(struct connection){socket, .since = now, .deadline = now + REQUEST_SECONDS}, sizeof(struct connection));
    if (address->sa_family == AF_INET6)
        connection->address = ((const struct sockaddr_in6 *)address)->sin6_addr;
    else
        memcpy(&connection->address, &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    *ARRAY_PUSH(*connections) = connection;
    return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
    ARRAY_EACH (place, *connections)
        if (*place == connection)
            *place = connections->items[--connections->count];
    free(connection);
}

void connection_begin_request(struct connection *connection)
{
    connection->deadline = fmin(connection->deadline, clock_monotonic() + REQUEST_SECONDS);
}

void connection_end_request(struct connection *connection)
{
    connection->since = clock_monotonic();
    connection->deadline = connection->since + (connection->was_served ? IDLE_SECONDS : REQUEST_SECONDS);
}

double connections_sweep(struct connections *connections)
{
    double now = clock_monotonic(), next = INFINITY;
    ARRAY_EACH (connection, *connections) {
        if (!(*connection)->is_closing && (*connection)->deadline <= now)
            shut_down(*connection);
        if (!(*connection)->is_closing)
            next = fmin(next, (*connection)->deadline);
    }
    return next;
}
