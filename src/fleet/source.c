#include "fleet/source.h"

#include "fleet/fetch.h"
#include "fleet/prometheus_client.h"
#include "fleet/worker_json.h"

#include <string.h>

/* These leave room for 64 GPUs with 64 processes each. */
#define LONGEST_STATUS (1 << 20)
#define MAX_STATUS_VALUES 25000

static int ask_agents(const struct fleet_source *source, struct workers *workers, struct error *err)
{
    struct name_list urls = {0};
    ARRAY_EACH (agent, source->agents)
        *ARRAY_PUSH(urls) = xformat("%s/status", *agent);
    struct fetch_answer *answers =
        fetch_all(source, &urls, (struct fetch_limits){LONGEST_STATUS, MAX_STATUS_VALUES}, err);
    name_list_free(&urls);
    if (!answers)
        return -1;
    for (size_t i = 0; i < source->agents.count; i++) {
        const char *address = strstr(source->agents.items[i], "://") + strlen("://");
        enum worker_state failed = answers[i].status == FETCH_NO_ANSWER ? WORKER_DEAD : WORKER_ERROR;
        *ARRAY_PUSH(*workers) = answers[i].failure ? worker_without_status(NULL, address, failed, answers[i].failure)
                                                   : worker_from_reply(answers[i].body, address, source->stale_after);
    }
    fetch_answers_free(answers, source->agents.count);
    return 0;
}

int fleet_read(const struct fleet_source *source, struct workers *workers, struct error *warning, struct error *err)
{
    return source->prometheus ? prometheus_workers(source, workers, warning, err) : ask_agents(source, workers, err);
}
