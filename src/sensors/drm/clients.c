#include "sensors/drm/clients.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define FDINFO_SIZE 8192
#define MIN_SHARE_IN_USE 0.01
#define HIDDEN_PERIOD_SECONDS 0.95

struct engine_load {
    char engine[ENGINE_NAME_SIZE];
    double all, job;
};

struct client_totals {
    struct card *card;
    const struct cards *cards;
    const struct sensing *sensing;
    ARRAY(uint64_t) clients;
    ARRAY(struct engine_load) loads;
    bool job_uses_kfd;
};

/* Duplicated and inherited descriptors are one client. */
static bool is_counted(const struct client_totals *totals, const struct card_descriptor *descriptor)
{
    ARRAY_EACH (client, totals->clients)
        if (descriptor->has_info && *client == descriptor->info.client)
            return true;
    return false;
}

static struct engine_load *load_of(struct client_totals *totals, const char *engine)
{
    ARRAY_EACH (load, totals->loads)
        if (text_equal(load->engine, engine))
            return load;
    struct engine_load *load = ARRAY_PUSH(totals->loads);
    *load = (struct engine_load){0};
    text_copy(load->engine, sizeof(load->engine), engine);
    return load;
}

/* Compute engines feed the same cores, so one of them is enough to keep the GPU busy. */
static double capacity_of(const struct engine *engine)
{
    return text_equal(engine->name, "ccs") || text_equal(engine->name, "compute") ? 1 : (double)engine->capacity;
}

static void add_loads(struct client_totals *totals, struct card_descriptor *descriptor, struct fdinfo *now,
                      double seconds, enum owner owner)
{
    for (struct engine *engine = now->engines; engine < now->engines + now->engine_count; engine++) {
        /* amdgpu names an engine only once it has been used. */
        const struct engine *known = fdinfo_engine(&descriptor->info, engine->name), unused = {0};
        const struct engine *before = known ? known : &unused;
        /* The kernel allows a counter to dip, and asks that the largest value be held. */
        if (engine->busy < before->busy)
            engine->busy = before->busy;
        double span = engine->elapsed ? (double)engine->elapsed - (double)before->elapsed : seconds * 1e9;
        double share = span > 0 ? (double)(engine->busy - before->busy) / span / capacity_of(engine) : 0;
        struct engine_load *load = load_of(totals, engine->name);
        load->all += share;
        load->job += owner == OWNER_JOB ? share : 0;
        descriptor->in_use |= share >= MIN_SHARE_IN_USE;
    }
}

/* Returns false if the descriptor is gone. */
static bool refresh(struct client_totals *totals, struct holder *holder, struct card_descriptor *descriptor)
{
    const struct sensing *sensing = totals->sensing;
    char text[FDINFO_SIZE];
    struct fdinfo info;
    /* xe wakes the card to answer. */
    if (!totals->card->awake || (!totals->card->visible && sensing->now - descriptor->read_at < HIDDEN_PERIOD_SECONDS))
        return true;
    if (holder_card_of_descriptor(holder, descriptor->fd, totals->cards, sensing->procfs) != totals->card ||
        !path_read_text(text, sizeof(text), "%s/%d/fdinfo/%d", sensing->procfs, (int)holder->pid, descriptor->fd))
        return false;
    double now = clock_monotonic();
    bool has_info = fdinfo_parse(text, &info);
    if (has_info && descriptor->has_info && info.client == descriptor->info.client)
        add_loads(totals, descriptor, &info, now - descriptor->read_at, holder->owner);
    else
        descriptor->in_use = false;
    descriptor->info = info;
    descriptor->has_info = has_info;
    descriptor->read_at = now;
    return true;
}

static void add_descriptor(struct client_totals *totals, struct holder *holder, struct card_descriptor *descriptor)
{
    if (is_counted(totals, descriptor) || !refresh(totals, holder, descriptor) || descriptor->read_at == 0 ||
        is_counted(totals, descriptor))
        return;
    /* An open file alone does not prove use, so on a kernel without statistics nothing can be told. */
    if (!descriptor->has_info) {
        card_user(totals->card, holder->pid)->bytes = NAN;
        return;
    }
    *ARRAY_PUSH(totals->clients) = descriptor->info.client;
    double bytes = descriptor->info.card_bytes + (totals->card->integrated ? descriptor->info.system_bytes : 0);
    descriptor->in_use |= bytes >= MIN_BYTES_IN_USE;
    if (!descriptor->in_use)
        return;
    struct card_user *user = card_user(totals->card, holder->pid);
    user->owner = holder->owner;
    user->rank = holder->rank;
    user->bytes += bytes;
    totals->job_uses_kfd |= holder->owner == OWNER_JOB && holder->uses_kfd;
}

static void add_holders(struct client_totals *totals, struct holders *holders, bool of_job)
{
    /* Parents come before their children, which inherit clients and then leave. */
    for (size_t i = holders->all.count; i-- > 0;) {
        struct holder *holder = &holders->all.items[i];
        ARRAY_EACH (descriptor, holder->descriptors)
            if (descriptor->card == totals->card && (holder->owner == OWNER_JOB) == of_job)
                add_descriptor(totals, holder, descriptor);
    }
}

void clients_read(struct card *card, struct holders *holders, const struct cards *cards, const struct sensing *sensing)
{
    struct client_totals totals = {card, cards, sensing};
    card->users.count = 0;
    /* A client that a display server opened and handed over is the job's. */
    add_holders(&totals, holders, true);
    if (card->visible)
        add_holders(&totals, holders, false);
    double all = 0, job = 0, others = 0;
    ARRAY_EACH (load, totals.loads) {
        all = fmax(all, load->all);
        job = fmax(job, load->job);
        others = fmax(others, load->all - load->job);
    }
    card->other_busy_percent = 100 * fmin(others, 1);
    if (all > 0 || !isnan(card->busy_percent))
        card->busy_percent = 100 * fmin(all, 1);
    if (job > 0 || !isnan(card->job_busy_percent))
        card->job_busy_percent = 100 * fmin(job, 1);
    if (totals.job_uses_kfd)
        card->job_busy_percent = NAN;
    free(totals.clients.items);
    free(totals.loads.items);
}
