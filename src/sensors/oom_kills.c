#include "sensors/oom_kills.h"

#include "base/units.h"
#include "model/records.h"
#include "sensors/meminfo.h"

#include <math.h>
#include <stdio.h>

/* A neighbour can be killed and restarted for weeks. */
#define MAX_RECORDS 1000
/* This is room for jobmeter's own processes, and for a shell that waits for them. */
#define MAX_OTHER_BYTES (16 * MIB)

static void write_record(const struct oom_watch *watch, struct sensing *sensing)
{
    const struct job_ends *now = &sensing->readings->job_ends, *before = &watch->latest.before;
    char id[32];
    snprintf(id, sizeof(id), "%s/%d", sensor_rank(sensing).text, watch->records);
    struct oom_kill_record *record = RECORD_PUT(&sensing->readings->records, oom_kill, id);
    record->monotonic = watch->latest.time;
    record->kills = watch->latest.kills;
    record->room_bytes = watch->latest.room_bytes;
    record->largest_process_bytes = before->largest_process_bytes;
    record->largest_survivor_bytes = watch->latest.largest_survivor_bytes;
    record->ended_bytes = now->bytes - before->bytes;
    double freed = watch->latest.lost_file_bytes + now->written_bytes - before->written_bytes;
    record->freed_file_bytes = freed < 0 ? 0 : freed;
    record->any_ended = now->intervals > before->intervals;
}

/* The kernel picks the largest process, so others that were smaller together than one of the job's do not count. */
static bool job_was_alone(const struct oom_watch *watch)
{
    return watch->previous_use.process_bytes - watch->previous.remaining_bytes <
           fmax(MAX_OTHER_BYTES, watch->previous.largest_process_bytes);
}

static void note_kills(struct oom_watch *watch, const struct sensing *sensing, double kills, struct limit_use use)
{
    if (watch->latest.kills == 0) {
        /* Either the cgroup's limit or the machine's memory ran out. */
        struct meminfo machine = meminfo_read(sensing->procfs);
        watch->latest.room_bytes =
            fmin(use.free_bytes, machine.total - machine.used) + sensing->readings->job_ends.remaining_bytes;
        watch->latest.lost_file_bytes = job_was_alone(watch) ? watch->previous_use.file_bytes - use.file_bytes : NAN;
        watch->latest.before = watch->previous;
        watch->latest.largest_survivor_bytes = 0;
        watch->records++;
    }
    watch->latest.kills += kills;
    watch->latest.time = sensing->now;
    watch->latest.until = sensing->now + seconds_to_end_after_kill(watch->previous.largest_process_bytes);
}

void oom_watch_update(struct oom_watch *watch, struct sensing *sensing, double kills, struct limit_use use)
{
    if (kills > watch->kills && sensing->readings->job_ends.is_known && watch->records < MAX_RECORDS)
        note_kills(watch, sensing, kills - watch->kills, use);
    if (watch->latest.kills > 0) {
        watch->latest.largest_survivor_bytes =
            fmax(watch->latest.largest_survivor_bytes, sensing->readings->job_ends.largest_process_bytes);
        write_record(watch, sensing);
    }
    if (sensing->now >= watch->latest.until)
        watch->latest.kills = 0;
    watch->kills = kills;
    watch->previous_use = use;
    watch->previous = sensing->readings->job_ends;
}
