#include "base/clock.h"
#include "base/text.h"
#include "cli/fleet_flags.h"
#include "cli/fleet_table.h"
#include "cli/serving.h"
#include "fleet/worker_json.h"
#include "model/object_io.h"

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

struct fleet_view {
    struct fleet_query query;
    struct workers last;
    const char *format, *sort_key;
    double interval;
    bool is_watched, has_headings;
};

static void print_text(const struct fleet_view *view, const struct selected_workers *workers, size_t all,
                       struct winsize screen)
{
    size_t most_rows =
        screen.ws_row > LINES_BESIDE_THE_ROWS ? (size_t)(screen.ws_row - LINES_BESIDE_THE_ROWS) : SIZE_MAX;
    struct buffer count = {0};
    size_t shown = workers->count;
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

static int show(struct fleet_view *view, const struct invocation *invocation)
{
    struct error warning = {0}, err = {0};
    struct workers workers = {0};
    int rc = fleet_read(&view->query.source, &workers, &warning, &err);
    struct winsize screen = {0};
    bool is_text = text_equal(view->format, "text");
    bool redraws = view->is_watched && is_text && ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0;
    fputs(redraws ? BEGIN_FRAME : "", stdout);
    if (rc < 0) {
        fputs(redraws ? END_FRAME : "", stdout);
        fflush(stdout);
        return invocation_fail(invocation, &err);
    }
    if (*warning.message) {
        /* The warning takes a line at the top of the frame. */
        fflush(stdout);
        say("warning: %s", warning.message);
        screen.ws_row -= screen.ws_row > 0;
    }
    workers_keep_names(&workers, &view->last);
    struct selected_workers shown = selection_apply(&view->query.selection, &workers);
    if (is_text) {
        print_text(view, &shown, workers.count, screen);
        fputs(redraws ? END_FRAME : view->is_watched ? "\n" : "", stdout);
    } else if (text_equal(view->format, "csv")) {
        fleet_print_csv(&shown, clock_format(clock_unix()).text, !view->has_headings);
        view->has_headings = true;
    } else {
        workers_print_json(&shown, view->is_watched);
    }
    free((void *)shown.items);
    workers_free(&view->last);
    view->last = workers;
    return 0;
}

/* Only a failure of the first reading ends the loop, since that is probably one of usage. */
static int watch(struct fleet_view *view, const struct invocation *invocation)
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

static bool has_login(const struct fleet_source *source)
{
    const char *scheme_end = strstr(text_or(source->prometheus, ""), "://");
    const char *authority = scheme_end ? scheme_end + strlen("://") : "";
    return authority[strcspn(authority, "@/")] == '@';
}

static int serve(const struct fleet_view *view, struct invocation *invocation)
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
    struct page_options options;
    if (!serving_options_read(&options.server, invocation, DEFAULT_LISTEN, token_file))
        return USAGE_STATUS;
    /* What took a password to read is not for every user of this machine. */
    options.server.is_for_its_owner_only =
        !token_file && !options.server.is_open_to_all && has_login(&view->query.source);
    struct page_plan plan = {.source = view->query.source,
                             .filters = view->query.filter_texts,
                             .sort_key = (char *)view->sort_key,
                             .is_reversed = invocation_flag(invocation, "reverse") != NULL,
                             .interval = view->interval,
                             .history_seconds = history};
    struct buffer text = {0};
    struct error err = {0};
    object_append_json(&text, page_plan_type(), &plan);
    options.plan_fd = memfd_create("plan", 0);
    if (options.plan_fd < 0 || pwrite(options.plan_fd, text.data, text.size, 0) != (ssize_t)text.size)
        error_from_errno(&err, "cannot hand the workers to the server");
    else
        options_exec("jobmeter-fleet", page_options_type(), &options, &invocation->settings, SERVING_FIX, &err);
    buffer_free(&text);
    return invocation_fail(invocation, &err);
}

static int check_mode(const struct fleet_view *view, const struct invocation *invocation)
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
    struct error err = {0};
    struct fleet_view view = {.format = text_or(invocation_flag(invocation, "format"), "text"),
                              .sort_key = text_or(invocation_flag(invocation, "sort"), "host"),
                              .interval = invocation_interval(invocation, DEFAULT_INTERVAL),
                              .is_watched = invocation_flag(invocation, "watch")};
    int status =
        selection_set_order(&view.query.selection, view.sort_key, invocation_flag(invocation, "reverse"), &err) < 0
            ? invocation_misuse(invocation, "--sort: %s", err.message)
            : check_mode(&view, invocation);
    status = status ? status : fleet_query_read(&view.query, invocation);
    if (status == 0 && invocation_flag(invocation, "serve"))
        status = serve(&view, invocation);
    else if (status == 0)
        status = view.is_watched ? watch(&view, invocation) : show(&view, invocation);
    fleet_query_free(&view.query);
    workers_free(&view.last);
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
