#include "capture/spool_copier.h"

#include "base/clock.h"
#include "base/file_server.h"
#include "store/restore.h"

#include <math.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A server that has been silent gets this long to show that it is back. */
#define LAST_CHANCE_SECONDS 0.3
#define START_WAIT_SECONDS 0.5
#define SHORT_ROUND_SECONDS 1.0
/* Each copy makes the server sync, so the nodes of a large launch share this rate. */
#define MAX_COPIES_A_SECOND 333
#define LONGEST_PAUSE_SECONDS 30.0

struct spool_copier {
    const struct plan *plan;
    pthread_t thread;
    int requests, answers; /* Each is an eventfd that wakes the other thread. */

    /* These two belong to the thread. */
    struct run_folder folder;
    struct folder_watch watch;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    struct request {
        struct job job;
        unsigned number;
        bool is_urgent, is_final, is_last_round;
    } request;
    unsigned done;     /* This is the number of the last request that was carried out. */
    double busy_since; /* It is INFINITY while the thread has nothing to do. */
    struct run_folder published;
};

static struct request take_request(struct spool_copier *copier)
{
    eventfd_read(copier->requests, &(eventfd_t){0});
    pthread_mutex_lock(&copier->lock);
    struct request request = copier->request;
    copier->request.is_urgent = false;
    copier->busy_since = clock_monotonic();
    pthread_mutex_unlock(&copier->lock);
    return request;
}

static void publish_folder(struct spool_copier *copier)
{
    pthread_mutex_lock(&copier->lock);
    run_folder_copy_names(&copier->published, &copier->folder);
    pthread_mutex_unlock(&copier->lock);
}

static void report_done(struct spool_copier *copier, unsigned number)
{
    publish_folder(copier);
    pthread_mutex_lock(&copier->lock);
    copier->done = number;
    copier->busy_since = INFINITY;
    pthread_mutex_unlock(&copier->lock);
    file_server_set_silent(false);
    eventfd_write(copier->answers, 1);
}

static void find_folder(struct spool_copier *copier)
{
    struct run_folder *folder = &copier->folder;
    if (folder->is_unclaimed)
        copier->plan->claim_folder(copier->plan, folder);
    else
        run_folder_locate(folder);
    publish_folder(copier);
    restore_deliver(folder);
    folder_watch_open(&copier->watch, folder);
    const struct launch *launch = &copier->plan->launch;
    double nodes = fmax(launch->nodes, launch->local_size > 0 ? (double)launch->world_size / launch->local_size : 0);
    copier->watch.check_pause =
        fmax(copier->watch.check_pause, fmin(nodes / MAX_COPIES_A_SECOND, LONGEST_PAUSE_SECONDS));
}

/* A short round makes no claim, since it would only end in the middle of it. */
static struct request take_first_request(struct spool_copier *copier)
{
    struct request request = take_request(copier);
    bool waits = copier->folder.is_unclaimed && copier->plan->has_more_rounds;
    double until = clock_monotonic() + SHORT_ROUND_SECONDS;
    while (waits && !request.is_last_round &&
           clock_poll(&(struct pollfd){.fd = copier->requests, .events = POLLIN}, 1, until) > 0)
        request = take_request(copier);
    return request;
}

static void *run_copier(void *argument)
{
    struct spool_copier *copier = argument;
    struct folder_watch *watch = &copier->watch;
    struct pollfd descriptors[] = {{.fd = copier->requests, .events = POLLIN}, {.fd = -1}};
    struct request request = take_first_request(copier);
    find_folder(copier);
    for (unsigned seen = 0; !request.is_final; request = take_request(copier)) {
        if (request.number != seen)
            folder_watch_note_growth(watch, request.is_urgent);
        seen = request.number;
        bool has_started = request.job.started > 0;
        double due = has_started ? folder_watch_work(watch, &request.job, descriptors[1].revents != 0) : INFINITY;
        report_done(copier, request.number);
        if (has_started)
            descriptors[1] = folder_watch_descriptor(watch);
        clock_poll(descriptors, COUNT_OF(descriptors), due);
    }
    folder_watch_finish(watch, &request.job, request.is_last_round, &(struct error){0});
    report_done(copier, request.number);
    return NULL;
}

static void release(struct spool_copier *copier)
{
    close(copier->requests);
    close(copier->answers);
    run_folder_free_names(&copier->folder);
    run_folder_free_names(&copier->published);
    free(copier);
}

struct spool_copier *spool_copier_start(const struct plan *plan, const struct job *job)
{
    struct spool_copier *copier = xcalloc(1, sizeof(*copier));
    *copier = (struct spool_copier){plan,
                                    .requests = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                    .answers = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .request = {*job, .number = 1},
                                    .busy_since = clock_monotonic()};
    /* The spools are shared, and nobody changes their list during a round. */
    copier->folder.fd = plan->folder->fd;
    copier->folder.earlier_rounds = plan->folder->earlier_rounds;
    run_folder_copy_names(&copier->folder, plan->folder);
    run_folder_copy_names(&copier->published, plan->folder);
    if (copier->requests >= 0 && copier->answers >= 0 && pthread_create(&copier->thread, NULL, run_copier, copier) == 0)
        return copier;
    release(copier);
    return NULL;
}

static void post_request(struct spool_copier *copier, struct request request)
{
    pthread_mutex_lock(&copier->lock);
    request.number = copier->request.number + 1;
    request.is_urgent |= copier->request.is_urgent;
    copier->request = request;
    if (clock_monotonic() > copier->busy_since + FILE_SERVER_SILENCE_SECONDS)
        file_server_set_silent(true);
    pthread_mutex_unlock(&copier->lock);
    eventfd_write(copier->requests, 1);
}

void spool_copier_request(struct spool_copier *copier, const struct job *job, bool is_urgent)
{
    post_request(copier, (struct request){*job, .is_urgent = is_urgent});
}

/* It waits until `earliest` in any case, and beyond that only while the server does not count as silent. */
static bool await_request(struct spool_copier *copier, double earliest, double latest)
{
    for (;;) {
        eventfd_read(copier->answers, &(eventfd_t){0});
        pthread_mutex_lock(&copier->lock);
        bool is_done = copier->done == copier->request.number;
        double silent_from = file_server_is_silent() ? 0 : copier->busy_since + FILE_SERVER_SILENCE_SECONDS;
        pthread_mutex_unlock(&copier->lock);
        double deadline = fmax(earliest, fmin(silent_from, latest));
        if (is_done || clock_monotonic() >= deadline)
            return is_done;
        clock_poll(&(struct pollfd){.fd = copier->answers, .events = POLLIN}, 1, deadline);
    }
}

void spool_copier_await(struct spool_copier *copier)
{
    await_request(copier, 0, clock_monotonic() + START_WAIT_SECONDS);
}

bool spool_copier_finish(struct spool_copier *copier, const struct job *job, bool is_last_round)
{
    double now = clock_monotonic();
    post_request(copier, (struct request){*job, .is_final = true, .is_last_round = is_last_round});
    bool is_done = await_request(copier, is_last_round ? now + LAST_CHANCE_SECONDS : 0,
                                 (job->ended > 0 ? job->ended : now) + FILE_SERVER_SILENCE_SECONDS);
    pthread_mutex_lock(&copier->lock);
    run_folder_copy_names(copier->plan->folder, &copier->published);
    pthread_mutex_unlock(&copier->lock);
    return is_done;
}

void spool_copier_join(struct spool_copier *copier, struct folder_watch *watch)
{
    pthread_join(copier->thread, NULL);
    run_folder_copy_names(copier->plan->folder, &copier->folder);
    *watch = copier->watch;
    watch->folder = copier->plan->folder;
    release(copier);
}
