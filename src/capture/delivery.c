#include "capture/delivery.h"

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

struct delivery {
    const struct plan *plan;
    pthread_t thread;
    int requests, answers; /* Each is an eventfd that wakes the other thread. */

    /* These two belong to the thread. */
    struct run_folder folder;
    struct folder_watch watch;

    /* The lock guards the rest. */
    pthread_mutex_t lock;
    struct orders {
        struct job job;
        unsigned number;
        bool is_urgent, is_final, is_last_round;
    } orders;
    unsigned done;     /* This is the number of the last request that was carried out. */
    double busy_since; /* It is INFINITY while the thread has nothing to do. */
    struct run_folder published;
};

static struct orders take_orders(struct delivery *delivery)
{
    eventfd_read(delivery->requests, &(eventfd_t){0});
    pthread_mutex_lock(&delivery->lock);
    struct orders orders = delivery->orders;
    delivery->orders.is_urgent = false;
    delivery->busy_since = clock_monotonic();
    pthread_mutex_unlock(&delivery->lock);
    return orders;
}

static void publish_folder(struct delivery *delivery)
{
    pthread_mutex_lock(&delivery->lock);
    run_folder_copy_names(&delivery->published, &delivery->folder);
    pthread_mutex_unlock(&delivery->lock);
}

static void report_done(struct delivery *delivery, unsigned number)
{
    publish_folder(delivery);
    pthread_mutex_lock(&delivery->lock);
    delivery->done = number;
    delivery->busy_since = INFINITY;
    pthread_mutex_unlock(&delivery->lock);
    file_server_set_silent(false);
    eventfd_write(delivery->answers, 1);
}

static void find_folder(struct delivery *delivery)
{
    struct run_folder *folder = &delivery->folder;
    if (folder->is_unclaimed)
        delivery->plan->claim_folder(delivery->plan, folder);
    else
        run_folder_locate(folder);
    publish_folder(delivery);
    restore_deliver(folder);
    folder_watch_open(&delivery->watch, folder);
    const struct team *team = &delivery->plan->team;
    double nodes = fmax(team->nodes, team->local_size > 0 ? (double)team->world_size / team->local_size : 0);
    delivery->watch.look_pause =
        fmax(delivery->watch.look_pause, fmin(nodes / MAX_COPIES_A_SECOND, LONGEST_PAUSE_SECONDS));
}

/* A short round makes no claim, since it would only end in the middle of it. */
static struct orders take_first_orders(struct delivery *delivery)
{
    struct orders orders = take_orders(delivery);
    bool waits = delivery->folder.is_unclaimed && delivery->plan->has_more_rounds;
    double until = clock_monotonic() + SHORT_ROUND_SECONDS;
    while (waits && !orders.is_last_round &&
           clock_poll(&(struct pollfd){.fd = delivery->requests, .events = POLLIN}, 1, until) > 0)
        orders = take_orders(delivery);
    return orders;
}

static void *deliver(void *argument)
{
    struct delivery *delivery = argument;
    struct folder_watch *watch = &delivery->watch;
    struct pollfd descriptors[] = {{.fd = delivery->requests, .events = POLLIN}, {.fd = -1}};
    struct orders orders = take_first_orders(delivery);
    find_folder(delivery);
    for (unsigned seen = 0; !orders.is_final; orders = take_orders(delivery)) {
        if (orders.number != seen)
            folder_watch_note_growth(watch, orders.is_urgent);
        seen = orders.number;
        bool has_started = orders.job.started > 0;
        double due = has_started ? folder_watch_work(watch, &orders.job, descriptors[1].revents != 0) : INFINITY;
        report_done(delivery, orders.number);
        if (has_started)
            descriptors[1] = folder_watch_descriptor(watch);
        clock_poll(descriptors, COUNT_OF(descriptors), due);
    }
    folder_watch_finish(watch, &orders.job, orders.is_last_round, &(struct error){0});
    report_done(delivery, orders.number);
    return NULL;
}

static void release(struct delivery *delivery)
{
    close(delivery->requests);
    close(delivery->answers);
    run_folder_free_names(&delivery->folder);
    run_folder_free_names(&delivery->published);
    free(delivery);
}

struct delivery *delivery_start(const struct plan *plan, const struct job *job)
{
    struct delivery *delivery = xcalloc(1, sizeof(*delivery));
    *delivery = (struct delivery){plan,
                                  .requests = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  .answers = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .orders = {*job, .number = 1},
                                  .busy_since = clock_monotonic()};
    /* The spools are shared, and nobody changes their list during a round. */
    delivery->folder.fd = plan->folder->fd;
    delivery->folder.earlier_rounds = plan->folder->earlier_rounds;
    run_folder_copy_names(&delivery->folder, plan->folder);
    run_folder_copy_names(&delivery->published, plan->folder);
    if (delivery->requests >= 0 && delivery->answers >= 0 &&
        pthread_create(&delivery->thread, NULL, deliver, delivery) == 0)
        return delivery;
    release(delivery);
    return NULL;
}

static void give_orders(struct delivery *delivery, struct orders orders)
{
    pthread_mutex_lock(&delivery->lock);
    orders.number = delivery->orders.number + 1;
    orders.is_urgent |= delivery->orders.is_urgent;
    delivery->orders = orders;
    if (clock_monotonic() > delivery->busy_since + FILE_SERVER_SILENCE_SECONDS)
        file_server_set_silent(true);
    pthread_mutex_unlock(&delivery->lock);
    eventfd_write(delivery->requests, 1);
}

void delivery_request(struct delivery *delivery, const struct job *job, bool is_urgent)
{
    give_orders(delivery, (struct orders){*job, .is_urgent = is_urgent});
}

/* It waits until `earliest` in any case, and beyond that only while the server does not count as silent. */
static bool await_orders(struct delivery *delivery, double earliest, double latest)
{
    for (;;) {
        eventfd_read(delivery->answers, &(eventfd_t){0});
        pthread_mutex_lock(&delivery->lock);
        bool is_done = delivery->done == delivery->orders.number;
        double silent_from = file_server_is_silent() ? 0 : delivery->busy_since + FILE_SERVER_SILENCE_SECONDS;
        pthread_mutex_unlock(&delivery->lock);
        double deadline = fmax(earliest, fmin(silent_from, latest));
        if (is_done || clock_monotonic() >= deadline)
            return is_done;
        clock_poll(&(struct pollfd){.fd = delivery->answers, .events = POLLIN}, 1, deadline);
    }
}

void delivery_await(struct delivery *delivery)
{
    await_orders(delivery, 0, clock_monotonic() + START_WAIT_SECONDS);
}

bool delivery_finish(struct delivery *delivery, const struct job *job, bool is_last_round)
{
    double now = clock_monotonic();
    give_orders(delivery, (struct orders){*job, .is_final = true, .is_last_round = is_last_round});
    bool is_done = await_orders(delivery, is_last_round ? now + LAST_CHANCE_SECONDS : 0,
                                (job->ended > 0 ? job->ended : now) + FILE_SERVER_SILENCE_SECONDS);
    pthread_mutex_lock(&delivery->lock);
    run_folder_copy_names(delivery->plan->folder, &delivery->published);
    pthread_mutex_unlock(&delivery->lock);
    return is_done;
}

void delivery_join(struct delivery *delivery, struct folder_watch *watch)
{
    pthread_join(delivery->thread, NULL);
    run_folder_copy_names(delivery->plan->folder, &delivery->folder);
    *watch = delivery->watch;
    watch->folder = delivery->plan->folder;
    release(delivery);
}
