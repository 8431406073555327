#include "base/clock.h"
#include "base/json.h"
#include "base/libexec.h"
#include "base/text.h"
#include "cli/fleet_flags.h"
#include "cli/fleet_table.h"
#include "cli/serving.h"
#include "fleet/choice.h"
#include "fleet/worker.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_LISTEN "127.0.0.1:9613"
#define DEFAULT_INTERVAL 2
#define DEFAULT_HISTORY (15 * 60)
/* Without wrapping, a long row cannot push the headings off the screen. */
#define BEGIN_FRAME "\033[H\033[J\033[?7l"
#define END_FRAME "\033[?7h"
#define LINES_BESIDE_THE_ROWS 4

struct view {
    struct fleet_query query;
    json_t *order, *last;
    const char *format;
    double interval;
    bool is_watched, has_headings;
};

static void print_text(const struct view *view, const json_t *workers, size_t all, struct winsize screen)
{
    size_t most_rows =
        screen.ws_row > LINES_BESIDE_THE_ROWS ? (size_t)(screen.ws_row - LINES_BESIDE_THE_ROWS) : SIZE_MAX;
    struct buffer count = {0};
    size_t shown = json_array_size(workers);
    fleet_append_count(&count, workers);
    if (shown < all)
        buffer_printf(&count, " (of %zu)", all);
    if (shown > most_rows)
        buffer_printf(&count, "; the first %zu are shown", most_rows);
    if (view->is_watched)
        buffer_printf(&count, "  [%s]", clock_format_local(clock_unix(), "%H:%M:%S").text);
    if (shown)
        fleet_print_table(workers, most_rows, screen.ws_col ? screen.ws_col : SIZE_MAX);
    if (screen.ws_col)
        buffer_truncate(&count, count.size < screen.ws_col ? count.size : screen.ws_col);
    printf("%s%s\n", shown ? "\n" : "", count.data);
    buffer_free(&count);
}

static void print_json_line(const json_t *workers)
{
    struct buffer line = {0};
    json_append_compact(&line, workers);
    puts(line.data);
    buffer_free(&line);
}

static int show(struct view *view, const struct invocation *invocation)
{
    struct error warning = {0}, err = {0};
    json_t *workers = fleet_read(view->query.source, &warning, &err);
    struct winsize screen = {0};
    bool is_text = text_equal(view->format, "text");
    bool redraws = view->is_watched && is_text && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0;
    fputs(redraws ? BEGIN_FRAME : "", stdout);
    if (!workers) {
        fputs(redraws ? END_FRAME : "", stdout);
        fflush(stdout);
        return invocation_fail(invocation, &err);
    }
    if (*warning.message) {
        /* It takes a line at the top of the frame. */
        fflush(stdout);
        say("warning: %s", warning.message);
        screen.ws_row -= screen.ws_row > 0;
    }
    workers_keep_names(workers, view->last);
    json_t *all_workers = json_copy(workers);
    workers_filter(workers, view->query.filters);
    workers_sort(workers, view->order);
    if (is_text) {
        print_text(view, workers, json_array_size(all_workers), screen);
        fputs(redraws ? END_FRAME : view->is_watched ? "\n" : "", stdout);
    } else if (text_equal(view->format, "csv")) {
        fleet_print_csv(workers, clock_format(clock_unix()).text, !view->has_headings);
        view->has_headings = true;
    } else {
        (view->is_watched ? print_json_line : json_print)(workers);
    }
    json_decref(view->last);
    view->last = all_workers;
    json_decref(workers);
    return 0;
}

/* Only the first failure ends it, since that is probably one of usage. */
static int watch(struct view *view, const struct invocation *invocation)
{
    static char frame[1 << 16];
    setvbuf(stdout, frame, _IOFBF, sizeof(frame));
    for (bool is_first = true;; is_first = false) {
        double next = clock_monotonic() + view->interval;
        int status = show(view, invocation);
        if (status && is_first)
            return status;
        if (fflush(stdout) != 0)
            return 0; /* main() reports it. */
        clock_poll(NULL, 0, next);
    }
}

static bool has_login(const fleet_source *source)
{
    const char *scheme_end = strstr(json_text_at(source, "prometheus", ""), "://");
    const char *authority = scheme_end ? scheme_end + strlen("://") : "";
    return authority[strcspn(authority, "@/")] == '@';
}

static int serve(const struct view *view, struct invocation *invocation)
{
    double history = DEFAULT_HISTORY;
    if (!fleet_duration_flag(invocation, "history", &history))
        return USAGE_STATUS;
    /* The page is guarded by the workers' token, unless it has its own or is to have none. */
    const char *token_file = invocation_flag(invocation, "page-token-file");
    if (token_file && invocation_flag(invocation, "no-auth"))
        return invocation_misuse(invocation, "--page-token-file and --no-auth contradict each other");
    if (!token_file && !invocation_flag(invocation, "no-auth"))
        token_file = invocation_flag(invocation, "token-file");
    json_t *options = serving_options(invocation, DEFAULT_LISTEN, token_file);
    if (!options)
        return USAGE_STATUS;
    /* What took a password to read is not for every user of this machine. */
    if (!token_file && !invocation_flag(invocation, "no-auth") && has_login(view->query.source))
        json_put(options, "owner-only", json_true());
    struct error err = {0};
    /* Not among the arguments, which anyone can see, and which are too short for a large fleet. */
    json_t *plan = json_pack("{sO sO sO sf sf}", "source", view->query.source, "filters", view->query.filters, "order",
                             view->order, "interval", view->interval, "history", history);
    int fd = memfd_create("plan", 0);
    json_put_number(options, "plan", fd);
    if (fd < 0 || json_dumpfd(plan, fd, JSON_COMPACT) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        error_from_errno(&err, "cannot hand the workers to the server");
    else
        libexec_exec("jobmeter-fleet", options, &invocation->settings, SERVING_FIX, &err);
    json_decref(plan);
    json_decref(options);
    return invocation_fail(invocation, &err);
}

static int check_mode(const struct view *view, const struct invocation *invocation)
{
    static const char *const of_the_page[] = {"listen", "no-auth", "cert", "key", "page-token-file", "history"};
    bool serves = invocation_flag(invocation, "serve");
    if (serves && (view->is_watched || invocation_flag(invocation, "format")))
        return invocation_misuse(invocation, "--serve goes with neither --watch nor --format");
    for (size_t i = 0; i < COUNT_OF(of_the_page); i++)
        if (!serves && invocation_flag(invocation, of_the_page[i]))
            return invocation_misuse(invocation, "--%s needs --serve", of_the_page[i]);
    if (!serves && !view->is_watched && invocation_flag(invocation, "interval"))
        return invocation_misuse(invocation, "--interval needs --watch or --serve");
    return view->interval > 0 ? 0 : USAGE_STATUS;
}

static int fleet(struct invocation *invocation)
{
    const char *format = invocation_flag(invocation, "format"), *key = invocation_flag(invocation, "sort");
    struct error err = {0};
    struct view view = {.order = order_parse(key ? key : "host", invocation_flag(invocation, "reverse"), &err),
                        .format = format ? format : "text",
                        .interval = invocation_interval(invocation, DEFAULT_INTERVAL),
                        .is_watched = invocation_flag(invocation, "watch")};
    int status = view.order ? check_mode(&view, invocation) : invocation_misuse(invocation, "--sort: %s", err.message);
    status = status ? status : fleet_query_read(&view.query, invocation);
    if (status == 0 && invocation_flag(invocation, "serve"))
        status = serve(&view, invocation);
    else if (status == 0)
        status = view.is_watched ? watch(&view, invocation) : show(&view, invocation);
    fleet_query_free(&view.query);
    json_decref(view.order);
    json_decref(view.last);
    return status;
}

const struct command fleet_command = {
    .name = "fleet",
    .summary = "show many workers' CPU, memory and GPUs, one row each",
    .description = "Asks the workers' agents all at once, or a Prometheus that scrapes them. A worker that is dead "
                   "or stale is shown as such, without figures. The keys for --sort and --filter are host, address, "
                   "model, state, cpu, memory, gpus, gpu, vram, vram-total, vram-free, vram-full, temperature, power "
                   "and nvlink.",
    .examples = "  jobmeter fleet --hosts 'render[01-20]' --token-file token --sort gpu --watch\n"
                "  jobmeter fleet --prometheus http://localhost:9090 --filter 'temperature>80'\n"
                "  jobmeter fleet --hosts-file workers.txt --serve\n",
    .flags =
        (const struct flag[]){FLEET_FLAGS,
                              {"sort", 's', "KEY", "order of the rows; figures have the highest first (default: host)"},
                              {"reverse", 'r', NULL, "the other way round"},
                              {"format", 'f', "text|json|csv", "form of the table (default: text)"},
                              {"watch", 'w', NULL, "show it again and again"},
                              {"interval", 'i', "SECONDS", "time between readings (default: 2)"},
                              {"serve", 0, NULL, "show it as a live web page"},
                              {"history", 0, "DURATION", "how far back the page's lines go (default: 15m)"},
                              SERVING_FLAGS(DEFAULT_LISTEN, "send this token; with --serve, demand it too"),
                              {"page-token-file", 0, "FILE", "demand this token instead of the workers'"},
                              {NULL}},
    .run = fleet,
};
