#include "sensors/drm/clients.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define FDINFO_SIZE 8192
#define MIN_SHARE_IN_USE 0.01
#define HIDDEN_PERIOD_SECONDS 0.95

struct load {
    char engine[ENGINE_NAME_SIZE];
    double all, job;
};

struct tally {
    struct card *card;
    const struct cards *cards;
    const struct sensing *sensing;
    ARRAY(uint64_t) clients;
    ARRAY(struct load) loads;
    bool job_uses_kfd;
};

/* Duplicated and inherited descriptors are one client. */
static bool is_counted(const struct tally *tally, const struct handle *handle)
{
    ARRAY_EACH (client, tally->clients)
        if (handle->has_info && *client == handle->info.client)
            return true;
    return false;
}

static struct load *load_of(struct tally *tally, const char *engine)
{
    ARRAY_EACH (load, tally->loads)
        if (text_equal(load->engine, engine))
            return load;
    struct load *load = ARRAY_PUSH(tally->loads);
    *load = (struct load){0};
    text_copy(load->engine, sizeof(load->engine), engine);
    return load;
}

/* Compute engines feed the same cores, so one of them is enough to keep the GPU busy. */
static double capacity_of(const struct engine *engine)
{
    return text_equal(engine->name, "ccs") || text_equal(engine->name, "compute") ? 1 : (double)engine->capacity;
}

static void add_loads(struct tally *tally, struct handle *handle, struct fdinfo *now, double seconds, enum owner owner)
{
    for (struct engine *engine = now->engines; engine < now->engines + now->engine_count; engine++) {
        /* amdgpu names an engine only once it has been used. */
        const struct engine *known = fdinfo_engine(&handle->info, engine->name), unused = {0};
        const struct engine *before = known ? known : &unused;
        /* The kernel allows a counter to dip, and asks that the largest value be held. */
        if (engine->busy < before->busy)
            engine->busy = before->busy;
        double span = engine->elapsed ? (double)engine->elapsed - (double)before->elapsed : seconds * 1e9;
        double share = span > 0 ? (double)(engine->busy - before->busy) / span / capacity_of(engine) : 0;
        struct load *load = load_of(tally, engine->name);
        load->all += share;
        load->job += owner == OWNER_JOB ? share : 0;
        handle->in_use |= share >= MIN_SHARE_IN_USE;
    }
}

/* Returns false if the descriptor is gone. */
static bool refresh(struct tally *tally, struct holder *holder, struct handle *handle)
{
    const struct sensing *sensing = tally->sensing;
    char text[FDINFO_SIZE];
    struct fdinfo info;
    /* xe wakes the card to answer. */
    if (!tally->card->awake || (!tally->card->visible && sensing->now - handle->read_at < HIDDEN_PERIOD_SECONDS))
        return true;
    if (holder_card_behind(holder, handle->fd, tally->cards, sensing->procfs) != tally->card ||
        !path_read_text(text, sizeof(text), "%s/%d/fdinfo/%d", sensing->procfs, (int)holder->pid, handle->fd))
        return false;
    double now = clock_monotonic();
    bool has_info = fdinfo_parse(text, &info);
    if (has_info && handle->has_info && info.client == handle->info.client)
        add_loads(tally, handle, &info, now - handle->read_at, holder->owner);
    else
        handle->in_use = false;
    handle->info = info;
    handle->has_info = has_info;
    handle->read_at = now;
    return true;
}

static void add_handle(struct tally *tally, struct holder *holder, struct handle *handle)
{
    if (is_counted(tally, handle) || !refresh(tally, holder, handle) || handle->read_at == 0 ||
        is_counted(tally, handle))
        return;
    /* An open file alone does not prove use, so on a kernel without statistics nothing can be told. */
    if (!handle->has_info) {
        card_user(tally->card, holder->pid)->bytes = NAN;
        return;
    }
    *ARRAY_PUSH(tally->clients) = handle->info.client;
    double bytes = handle->info.card_bytes + (tally->card->integrated ? handle->info.system_bytes : 0);
    handle->in_use |= bytes >= MIN_BYTES_IN_USE;
    if (!handle->in_use)
        return;
    struct card_user *user = card_user(tally->card, holder->pid);
    user->owner = holder->owner;
    user->rank = holder->rank;
    user->bytes += bytes;
    tally->job_uses_kfd |= holder->owner == OWNER_JOB && holder->uses_kfd;
}

static void add_holders(struct tally *tally, struct holders *holders, bool of_job)
{
    /* Parents come before their children, which inherit clients and then leave. */
    for (size_t i = holders->all.count; i-- > 0;) {
        struct holder *holder = &holders->all.items[i];
        ARRAY_EACH (handle, holder->handles)
            if (handle->card == tally->card && (holder->owner == OWNER_JOB) == of_job)
                add_handle(tally, holder, handle);
    }
}

void clients_read(struct card *card, struct holders *holders, const struct cards *cards, const struct sensing *sensing)
{
    struct tally tally = {card, cards, sensing};
    card->users.count = 0;
    /* A client that a display server opened and handed over is the job's. */
    add_holders(&tally, holders, true);
    if (card->visible)
        add_holders(&tally, holders, false);
    double all = 0, job = 0, others = 0;
    ARRAY_EACH (load, tally.loads) {
        all = fmax(all, load->all);
        job = fmax(job, load->job);
        others = fmax(others, load->all - load->job);
    }
    card->other_busy_percent = 100 * fmin(others, 1);
    if (all > 0 || !isnan(card->busy_percent))
        card->busy_percent = 100 * fmin(all, 1);
    if (job > 0 || !isnan(card->job_busy_percent))
        card->job_busy_percent = 100 * fmin(job, 1);
    if (tally.job_uses_kfd)
        card->job_busy_percent = NAN;
    free(tally.clients.items);
    free(tally.loads.items);
}
