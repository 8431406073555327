/* jobmeter fleet --serve. This thread asks the workers, and the server's thread answers from the last reading. */
#include "base/clock.h"
#include "base/json.h"
#include "base/libexec.h"
#include "fleet/choice.h"
#include "fleet/prometheus_client.h"
#include "fleet/source.h"
#include "fleet/worker.h"
#include "libexec/http/server.h"
#include "report/html/page.h"

#include <math.h>
#include <pthread.h>
#include <unistd.h>

/* A step of the history must be longer than a round, or the lines would have gaps. */
#define ROUNDS_A_STEP 1.5

struct page {
    const json_t *plan;
    json_t *workers;
    struct history history;
    pthread_mutex_t lock; /* It guards the two fields below. */
    struct buffer reading;
    double read_at;
};

static void answer_page(void *context, struct reply *reply)
{
    (void)context;
    reply->type = "text/html; charset=utf-8";
    /* The page names the rest of its policy itself. */
    reply->policy = "frame-ancestors 'none'";
    html_live_page_begin(&reply->body, "Fleet - jobmeter", &web_fleet_script);
    buffer_printf(&reply->body, "<style>\n%s</style>\n%s", web_fleet_style.text, web_fleet_body.text);
    html_page_end(&reply->body, &web_fleet_script);
}

static void answer_workers(void *context, struct reply *reply)
{
    struct page *page = context;
    reply->type = "application/json";
    pthread_mutex_lock(&page->lock);
    buffer_printf(&reply->body, "{\"age_seconds\":%.3f,", clock_monotonic() - page->read_at);
    buffer_append(&reply->body, page->reading.data + 1, page->reading.size - 1);
    pthread_mutex_unlock(&page->lock);
}

static const struct route routes[] = {{"/", answer_page}, {"/workers", answer_workers}, {NULL}};

static json_t *as_stale(const json_t *workers)
{
    json_t *stale = json_array(), *worker;
    size_t index;
    json_array_foreach (workers, index, worker)
        json_array_append_new(stale, worker_without_status(json_text_at(worker, "host", NULL),
                                                           json_text_at(worker, "address", ""), "stale", NULL));
    return stale;
}

static int refresh(struct page *page, struct error *err)
{
    const json_t *source = json_at(page->plan, "source");
    struct error warning = {0};
    json_t *workers = fleet_read(source, &warning, err), *reading = json_object();
    bool has_failed = !workers;
    workers = workers ? workers : as_stale(page->workers);
    workers_keep_names(workers, page->workers);
    history_attach(&page->history, workers, clock_unix());
    json_decref(page->workers);
    page->workers = workers;

    json_t *shown = json_copy(workers);
    workers_filter(shown, json_at(page->plan, "filters"));
    workers_sort(shown, json_at(page->plan, "order"));
    json_put_text(reading, "error", has_failed ? err->message : NULL);
    json_put_text(reading, "warning", *warning.message ? warning.message : NULL);
    json_put_number(reading, "interval_seconds", json_number_at(page->plan, "interval"));
    json_put_number(reading, "timeout_seconds", json_number_at(source, "timeout"));
    json_put_number(reading, "history_seconds", page->history.step * HISTORY_POINTS);
    json_put(reading, "order", json_incref(json_at(page->plan, "order")));
    json_put(reading, "workers", shown);
    struct buffer text = {0};
    json_append_compact(&text, reading);
    json_decref(reading);

    pthread_mutex_lock(&page->lock);
    buffer_free(&page->reading);
    page->reading = text;
    page->read_at = clock_monotonic();
    pthread_mutex_unlock(&page->lock);
    return has_failed ? -1 : 0;
}

static int begin_history(struct page *page, struct error *err)
{
    const json_t *source = json_at(page->plan, "source");
    bool has_prometheus = json_text_at(source, "prometheus", NULL);
    double round = fmax(json_number_at(page->plan, "interval"), has_prometheus ? 0 : json_number_at(source, "timeout"));
    page->history.step = fmax(json_number_at(page->plan, "history") / HISTORY_POINTS, ROUNDS_A_STEP * round);
    return has_prometheus ? prometheus_history(source, &page->history, err) : 0;
}

int main(int argc, char **argv)
{
    json_t *options = libexec_begin(argc, argv, NULL);
    int plan_fd = json_int_at(options, "plan", -1);
    FILE *plan_file = fdopen(plan_fd, "r");
    json_t *plan = plan_file ? json_loadf(plan_file, 0, NULL) : NULL;
    if (plan_file)
        fclose(plan_file);
    struct page page = {plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct error err = {0};
    struct http_server *server = NULL;
    if (!plan) {
        error_set(&err, "the list of workers was not handed over");
    } else {
        struct error of_the_past = {0};
        bool has_past = begin_history(&page, &of_the_past) == 0;
        server = refresh(&page, &err) == 0 ? http_server_start(options, routes, &page, &err) : NULL;
        if (server && !has_past)
            say("the lines lack some or all of their past: %s", of_the_past.message);
    }
    if (server) {
        http_server_announce(server);
        struct pollfd stop = {http_server_stop_signal(server), POLLIN};
        double next = clock_monotonic() + json_number_at(plan, "interval");
        while (clock_poll(&stop, 1, next) <= 0) {
            next = clock_monotonic() + json_number_at(plan, "interval");
            refresh(&page, &err);
        }
        http_server_stop(server);
    }
    buffer_free(&page.reading);
    history_free(&page.history);
    json_decref(page.workers);
    json_decref(plan);
    json_decref(options);
    return server ? 0 : libexec_fail(&err);
}
