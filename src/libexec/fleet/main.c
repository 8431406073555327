/* jobmeter fleet --serve. This thread asks the workers, and the server's thread answers from the last reading. */
#include "base/clock.h"
#include "base/libexec.h"
#include "base/text.h"
#include "fleet/prometheus_client.h"
#include "fleet/source.h"
#include "fleet/worker_json.h"
#include "libexec/http/server.h"
#include "model/object_io.h"
#include "report/html/page.h"

#include <math.h>
#include <pthread.h>
#include <unistd.h>

/* A step of the history must be longer than a round, or the lines would have gaps. */
#define ROUNDS_A_STEP 1.5

struct page {
    struct page_plan plan;
    struct selection selection;
    struct workers workers;
    struct fleet_history history;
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

static int refresh(struct page *page, struct error *err)
{
    struct error warning = {0};
    struct workers workers = {0};
    bool has_failed = fleet_read(&page->plan.source, &workers, &warning, err) < 0;
    for (size_t i = 0; has_failed && i < page->workers.count; i++) {
        const struct worker_row *row = &page->workers.items[i].row;
        *ARRAY_PUSH(workers) = worker_without_status(row->host, row->address, WORKER_STALE, NULL);
    }
    workers_keep_names(&workers, &page->workers);
    fleet_history_update(&page->history, &workers, clock_unix());
    workers_free(&page->workers);
    page->workers = workers;

    struct worker_order order = page->selection.order;
    struct page_header header = {.error = has_failed ? err->message : NULL,
                                 .warning = *warning.message ? warning.message : NULL,
                                 .interval_seconds = page->plan.interval,
                                 .timeout_seconds = page->plan.source.timeout,
                                 .history_seconds = page->history.step * HISTORY_POINTS,
                                 .order = {(char *)order.field->name, order.is_descending}};
    struct selected_workers shown = selection_apply(&page->selection, &workers);
    struct buffer text = {0};
    workers_append_page_json(&text, &header, &shown, &page->history);
    free((void *)shown.items);

    pthread_mutex_lock(&page->lock);
    buffer_free(&page->reading);
    page->reading = text;
    page->read_at = clock_monotonic();
    pthread_mutex_unlock(&page->lock);
    return has_failed ? -1 : 0;
}

static int begin_history(struct page *page, struct error *err)
{
    const struct fleet_source *source = &page->plan.source;
    double round = fmax(page->plan.interval, source->prometheus ? 0 : source->timeout);
    page->history.step = fmax(page->plan.history_seconds / HISTORY_POINTS, ROUNDS_A_STEP * round);
    return source->prometheus ? prometheus_history(source, &page->history, err) : 0;
}

static int read_plan(struct page *page, int fd, struct error *err)
{
    FILE *file = fdopen(fd, "r");
    bool has_plan = object_read_json(file, page_plan_type(), &page->plan);
    if (file)
        fclose(file);
    if (!has_plan)
        return error_set(err, "the list of workers was not handed over");
    if (selection_add_filters(&page->selection, &page->plan.filters, err) < 0)
        return -1;
    return selection_set_order(&page->selection, text_or(page->plan.sort_key, ""), page->plan.is_reversed, err);
}

int main(int argc, char **argv)
{
    struct page_options options;
    options_receive(argc, argv, page_options_type(), &options, NULL);
    struct page page = {.lock = PTHREAD_MUTEX_INITIALIZER};
    struct error err = {0};
    struct http_server *server = NULL;
    if (read_plan(&page, options.plan_fd, &err) == 0) {
        struct error of_the_past = {0};
        bool has_past = begin_history(&page, &of_the_past) == 0;
        server = refresh(&page, &err) == 0 ? http_server_start(&options.server, routes, &page, &err) : NULL;
        if (server && !has_past)
            say("the lines lack some or all of their past: %s", of_the_past.message);
    }
    if (server) {
        http_server_announce(server);
        struct pollfd stop = {http_server_stop_signal(server), POLLIN};
        double next = clock_monotonic() + page.plan.interval;
        while (clock_poll(&stop, 1, next) <= 0) {
            next = clock_monotonic() + page.plan.interval;
            refresh(&page, &err);
        }
        http_server_stop(server);
    }
    buffer_free(&page.reading);
    fleet_history_free(&page.history);
    workers_free(&page.workers);
    selection_free(&page.selection);
    page_plan_free(&page.plan);
    page_options_free(&options);
    return server ? 0 : libexec_fail(&err);
}
