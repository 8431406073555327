#include "capture/profiler/server.h"

#include "base/clock.h"
#include "base/message.h"
#include "capture/profiler/protocol.h"
#include "model/records_json.h"
#include "profile/growth.h"
#include "profile/pace.h"
#include "profile/sampler.h"
#include "store/profile_encoder.h"
#include "store/profile_format.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The dictionary starts afresh when it has this many items, which bounds the memory, or is this old, which bounds what
 * one damaged block can take with it. */
#define MAX_DICTIONARY_ITEMS 32768
/* A slice ends just before a tick, or this long after its last one, so that queued threads can give their samples. */
#define SLICE_GRACE_SECONDS 0.25

struct server {
    int socket;
    struct sampler sampler;
    struct pace pace;
    struct profile_encoder encoder;
    double slice_due, generation_due;
};

static void answer(const struct server *server, enum profiler_answer kind, const struct buffer *payload)
{
    char type = (char)kind;
    struct iovec parts[] = {{&type, 1}, {payload ? payload->data : NULL, payload ? payload->size : 0}};
    if (!message_send(server->socket, parts, COUNT_OF(parts), -1, 0))
        _exit(0);
}

static void send_block(void *context, const struct buffer *payload)
{
    answer(context, PROFILER_BLOCK, payload);
}

static void send_layers(struct server *server)
{
    struct layers *layers = &server->sampler.targets.layers;
    struct buffer lines = {0};
    if (!layers->has_changed)
        return;
    layers->has_changed = false;
    records_append_lines(&lines, &layers->records);
    answer(server, PROFILER_RECORDS, &lines);
    buffer_free(&lines);
}

static void end_slice(struct server *server, double now)
{
    const struct sampler_dictionary *dictionary = &server->sampler.builder.dictionary;
    const struct profile_slice *slice = sampler_end_slice(&server->sampler);
    send_layers(server);
    if (slice->threads.count)
        pace_note_slice(&server->pace,
                        profile_encode_slice(&server->encoder, &dictionary->items, dictionary->generation, slice),
                        slice->ticks);
    bool is_spent = now >= server->generation_due || profile_dictionary_size(&dictionary->items) > MAX_DICTIONARY_ITEMS;
    sampler_begin_slice(&server->sampler, is_spent);
    if (is_spent)
        server->generation_due = now + LONGEST_GENERATION_SECONDS;
    server->slice_due = now + pace_slice_seconds(&server->pace, now);
}

static void take_request(struct server *server)
{
    struct profiler_request request;
    int relay;
    if (message_receive(server->socket, &request, sizeof(request), &relay, 0) != sizeof(request))
        _exit(0);
    if (request.kind == PROFILER_SET_RANK) {
        targets_set_rank(&server->sampler.targets, request.slot, &request.rank, request.yama, relay);
        return;
    }
    end_slice(server, clock_monotonic());
    if (request.kind != PROFILER_FINISH)
        return;
    layers_conclude(&server->sampler.targets.layers);
    send_layers(server);
    answer(server, PROFILER_FINISHED, NULL);
    /* It must still be there when its CPU time is read, and one more tick would only delay its end. */
    clock_poll(&(struct pollfd){.fd = server->socket}, 1, INFINITY);
    _exit(0);
}

void profiler_serve(int socket, bool wants_stacks, const struct native_layer *native)
{
    static struct server server;
    double now = clock_monotonic();
    server = (struct server){.socket = socket, .encoder = {send_block, &server}};
    prctl(PR_SET_NAME, PROFILER_PROCESS_NAME);
    answer(&server, PROFILER_STARTED, NULL);
    sampler_open(&server.sampler, wants_stacks, native, now);
    pace_start(&server.pace, now, clock_own_cpu());
    server.slice_due = now + pace_slice_seconds(&server.pace, now);
    server.generation_due = now + LONGEST_GENERATION_SECONDS;
    for (;;) {
        struct pollfd descriptors[] = {{socket, POLLIN}, {growth_descriptor(&server.sampler), POLLIN}};
        const struct profile_slice *slice = &server.sampler.builder.slice;
        double slice_deadline = slice->ticks ? fmax(server.slice_due, slice->end) + SLICE_GRACE_SECONDS : INFINITY;
        clock_poll(descriptors, COUNT_OF(descriptors), fmin(server.pace.next_tick, slice_deadline));
        if (descriptors[1].revents)
            growth_collect(&server.sampler);
        if (descriptors[0].revents) {
            take_request(&server);
            continue;
        }
        now = clock_monotonic();
        if (slice->ticks && now >= server.slice_due)
            end_slice(&server, now);
        if (now < server.pace.next_tick)
            continue;
        sampler_tick(&server.sampler, now, pace_weigh_tick(&server.pace, now));
        pace_plan_tick(&server.pace, now, clock_own_cpu() + targets_relay_cpu_seconds(&server.sampler.targets));
    }
}
