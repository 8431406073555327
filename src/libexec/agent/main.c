/* jobmeter agent. This thread samples, and the server's thread answers from the last sample. */
#include "base/libexec.h"
#include "fleet/exposition.h"
#include "fleet/local_status.h"
#include "fleet/watch.h"
#include "libexec/http/server.h"
#include "model/object_io.h"

#include <math.h>

/* A slower driver is listed as a problem until it answers. */
#define DRIVER_WAIT_SECONDS 0.5
#define UNAVAILABLE 503

static void answer_metrics(void *watch, struct reply *reply)
{
    reply->type = "text/plain; version=0.0.4; charset=utf-8";
    exposition_append(&reply->body, watch_lock(watch));
    watch_unlock(watch);
}

static void answer_status(void *watch, struct reply *reply)
{
    struct machine_status status = status_of(watch_lock(watch));
    watch_unlock(watch);
    reply->type = "application/json";
    object_append_json(&reply->body, machine_status_type(), &status);
    buffer_add(&reply->body, "\n");
    machine_status_free(&status);
}

static void answer_health(void *watch, struct reply *reply)
{
    const struct latest_values *latest = watch_lock(watch);
    bool is_fresh = latest->now - latest->sampled <= latest->stale_after;
    watch_unlock(watch);
    reply->status = is_fresh ? reply->status : UNAVAILABLE;
    buffer_add(&reply->body, is_fresh ? "ok\n" : "no fresh sample\n");
}

static void answer_index(void *watch, struct reply *reply)
{
    (void)watch;
    buffer_add(&reply->body, "jobmeter agent " JOBMETER_VERSION "\n/metrics\n/status\n/healthz\n");
}

static const struct route routes[] = {
    {"/metrics", answer_metrics},
    {"/status", answer_status},
    {"/healthz", answer_health, .is_public = true},
    {"/", answer_index},
    {NULL},
};

int main(int argc, char **argv)
{
    struct settings settings;
    struct error err = {0};
    struct agent_options options;
    options_receive(argc, argv, agent_options_type(), &options, &settings);
    struct watch *watch = watch_new(&settings, WATCH_MACHINE, fmax(options.interval, 0.1), options.host_name);
    /* Clients are kept waiting for no driver, but neither are they given a machine that is half read. */
    watch_start(watch, DRIVER_WAIT_SECONDS);
    struct http_server *server = http_server_start(&options.server, routes, watch, &err);
    if (server) {
        http_server_announce(server);
        struct pollfd stop = {http_server_stop_signal(server), POLLIN};
        while (!stop.revents)
            watch_wait(watch, &stop, 1);
        http_server_stop(server);
    }
    watch_free(watch);
    settings_free(&settings);
    agent_options_free(&options);
    return server ? 0 : libexec_fail(&err);
}
