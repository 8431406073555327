#include "compat/perun/gather.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/links.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/launch/detect.h"
#include "capture/launch/launch.h"
#include "compat/perun/log.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LOOK_PAUSE_MICROSECONDS 20000

static int leave_answer(const json_t *answer, const char *path, struct error *err)
{
    struct output output;
    if (output_open(&output, path, err) < 0)
        return -1;
    json_dumpf(answer, output.stream, 0);
    return output_finish(&output, err);
}

/* Returns how many it took. It lists the folder, since NFS remembers for a minute that a name was missing. */
static int take_answers(json_t *answers, const char *prefix)
{
    struct name_list names = {0};
    int count = 0;
    folder_list(".", &names);
    ARRAY_EACH (name, names) {
        char *end;
        if (!text_starts_with(*name, prefix) || !file_is_regular_itself(*name))
            continue;
        size_t rank = strtoul(*name + strlen(prefix), &end, 10);
        json_t *answer = !*end && json_is_null(json_array_get(answers, rank)) ? json_load_file(*name, 0, NULL) : NULL;
        if (answer && json_array_set_new(answers, rank, answer) == 0) {
            unlink(*name);
            count++;
        }
    }
    name_list_free(&names);
    return count;
}

static void collect(json_t *answers, const char *prefix, int missing, double timeout_seconds)
{
    for (double deadline = clock_monotonic() + timeout_seconds;
         (missing -= take_answers(answers, prefix)) > 0 && clock_monotonic() < deadline;)
        usleep(LOOK_PAUSE_MICROSECONDS);
    if (missing > 0)
        perun_log(LOG_WARNING,
                  "%d of %zu ranks did not answer within the queue_timeout. All must be able to write to "
                  "the working folder, on a file system that they share",
                  missing, json_array_size(answers));
}

json_t *perun_gather(json_t *answer, const struct settings *settings, const char *topic, double timeout_seconds)
{
    struct launch launch;
    struct error err;
    bool asks_launcher = text_equal(settings_text(settings, SETTING_LAUNCHER), "auto");
    if (launch_detect(&launch, settings, (char *[]){"perun", NULL}, asks_launcher, &err) < 0 ||
        launch.launcher == LAUNCHER_MANUAL || launch.world_size == UNKNOWN_SIZE)
        launch_init_single(&launch);
    char *prefix = xformat(".jobmeter-%s-%016" PRIx64 ".", topic, launch.key);
    json_t *answers = NULL;
    if (launch.rank == 0) {
        answers = json_pack("[O]", answer);
        for (int rank = 1; rank < launch.world_size; rank++)
            json_array_append_new(answers, json_null());
        if (launch.world_size > 1)
            collect(answers, prefix, launch.world_size - 1, timeout_seconds);
    } else {
        char *path = xformat("%s%d", prefix, launch.rank);
        if (leave_answer(answer, path, &err) < 0)
            perun_log(LOG_ERROR, "rank %d cannot answer: %s", launch.rank, err.message);
        free(path);
    }
    free(prefix);
    json_decref(answer);
    return answers;
}
