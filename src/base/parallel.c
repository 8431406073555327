#include "base/parallel.h"

#include "base/cpus.h"
#include "base/memory.h"

#include <pthread.h>

#define WAITING_RESULTS_A_THREAD 2

struct slot {
    void *result;
    bool is_ready;
};

struct pool {
    const struct parallel_tasks *tasks;
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    struct slot *slots; /* The slots form a ring, by index. */
    size_t slot_count;
    size_t begun, taken;
    bool is_taking;
};

/* The caller holds the lock, which is released only while a result is taken. */
static void take_ready_results(struct pool *pool)
{
    if (pool->is_taking)
        return;
    pool->is_taking = true;
    for (struct slot *slot; (slot = &pool->slots[pool->taken % pool->slot_count])->is_ready;) {
        pthread_mutex_unlock(&pool->lock);
        if (pool->tasks->take)
            pool->tasks->take(pool->tasks->context, pool->taken, slot->result);
        pthread_mutex_lock(&pool->lock);
        slot->is_ready = false;
        pool->taken++;
        pthread_cond_broadcast(&pool->has_room);
    }
    pool->is_taking = false;
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (pool->begun < pool->tasks->count) {
        if (pool->begun - pool->taken >= pool->slot_count) {
            pthread_cond_wait(&pool->has_room, &pool->lock);
            continue;
        }
        size_t index = pool->begun++;
        pthread_mutex_unlock(&pool->lock);
        void *result = pool->tasks->work(pool->tasks->context, index);
        pthread_mutex_lock(&pool->lock);
        pool->slots[index % pool->slot_count] = (struct slot){result, true};
        take_ready_results(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void parallel_run(const struct parallel_tasks *tasks, int most_threads)
{
    struct cpus cpus;
    int wanted = tasks->count > 1 ? cpus_of(0, &cpus) : 1;
    wanted = wanted > most_threads ? most_threads : wanted;
    size_t threads = wanted < 1 ? 1 : (size_t)wanted > tasks->count ? tasks->count : (size_t)wanted;
    struct pool pool = {tasks, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                        .slot_count = WAITING_RESULTS_A_THREAD * threads + 1};
    pool.slots = xcalloc(pool.slot_count, sizeof(*pool.slots));
    pthread_t *helpers = xcalloc(threads, sizeof(*helpers));
    size_t started = 0;
    /* Where no thread can be had, this one does all. */
    while (started + 1 < threads && pthread_create(&helpers[started], NULL, work, &pool) == 0)
        started++;
    work(&pool);
    while (started)
        pthread_join(helpers[--started], NULL);
    free(helpers);
    free(pool.slots);
}
