#include "libexec/http/connections.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

/* This time is for a handshake, a request and its answer. libmicrohttpd's own timeout starts again with every byte. */
#define REQUEST_SECONDS 5.0
/* This is longer than Prometheus's usual interval, so that it keeps its connection. */
#define IDLE_SECONDS 90.0

/* libmicrohttpd then sees the end of the stream, and closes the socket itself. */
static void dismiss(struct guest *guest)
{
    shutdown(guest->socket, SHUT_RDWR);
    guest->is_leaving = true;
}

static bool are_alike(const struct guest *a, const struct guest *b)
{
    return a->was_served == b->was_served && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

/* The oldest of the largest group goes, so whoever floods the server displaces only their own connections. */
static void make_room(const struct guests *guests)
{
    struct guest *chosen = NULL;
    size_t staying = 0, largest = 0;
    ARRAY_EACH (guest, *guests)
        staying += !(*guest)->is_leaving;
    if (staying < MAX_GUESTS)
        return;
    ARRAY_EACH (guest, *guests) {
        size_t group = 0;
        ARRAY_EACH (other, *guests)
            group += !(*guest)->is_leaving && !(*other)->is_leaving && are_alike(*guest, *other);
        if (group > largest || (chosen && group == largest && (*guest)->since < chosen->since)) {
            chosen = *guest;
            largest = group;
        }
    }
    if (chosen)
        dismiss(chosen);
}

struct guest *guests_admit(struct guests *guests, int socket, const struct sockaddr *address)
{
    make_room(guests);
    double now = clock_monotonic();
    struct guest *guest =
        xmemdup(&(struct guest){socket, .since = now, .deadline = now + REQUEST_SECONDS}, sizeof(struct guest));
    if (address->sa_family == AF_INET6)
        guest->address = ((const struct sockaddr_in6 *)address)->sin6_addr;
    else
        memcpy(&guest->address, &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    *ARRAY_PUSH(*guests) = guest;
    return guest;
}

void guests_remove(struct guests *guests, struct guest *guest)
{
    ARRAY_EACH (place, *guests)
        if (*place == guest)
            *place = guests->items[--guests->count];
    free(guest);
}

void guest_begin_request(struct guest *guest)
{
    guest->deadline = fmin(guest->deadline, clock_monotonic() + REQUEST_SECONDS);
}

void guest_end_request(struct guest *guest)
{
    guest->since = clock_monotonic();
    guest->deadline = guest->since + (guest->was_served ? IDLE_SECONDS : REQUEST_SECONDS);
}

double guests_sweep(struct guests *guests)
{
    double now = clock_monotonic(), next = INFINITY;
    ARRAY_EACH (guest, *guests) {
        if (!(*guest)->is_leaving && (*guest)->deadline <= now)
            dismiss(*guest);
        if (!(*guest)->is_leaving)
            next = fmin(next, (*guest)->deadline);
    }
    return next;
}
