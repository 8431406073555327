#include "analysis/hang/observation.h"

#include "analysis/profile/meaning.h"
#include "analysis/profile/patterns.h"
#include "base/text.h"
#include "store/reader.h"

#include <math.h>
#include <string.h>

/* A thread that wakes on a timer stays below this share of a CPU, and a sample or two of it are chance. */
#define WORKING_SHARE 0.1
#define WORKING_SAMPLES 3
#define SHARED_CPU_SHARE 0.25
/* A spinning thread's samples can lack their stack for this long, where it waits for a CPU or runs in the kernel. */
#define LONGEST_UNSEEN_CALL_SECONDS 5.0
#define LONG_WAIT_SECONDS 0.5
#define LONGEST_GAP_SECONDS 1.0
/* A slice is far shorter than this, unless the whole machine stood still. */
#define LONGEST_SLICE_SECONDS 30.0
/* It copies its list of descriptors each time that Open MPI polls them, which moves none of the job's data. */
#define EVENT_LIBRARY "*/libevent*"

struct gpu_series {
    enum metric_id metric;
    uint32_t gpu; /* It is 0 for a series that says nothing about a GPU's work. */
};

struct reader {
    struct observation *observation;
    struct gpu_series *series;
    bool *lacks_job; /* None of the job's processes is on this GPU. */
    double time, until;
};

struct activity_sign {
    struct stack_sign sign;
    enum wait_kind shown; /* This is the wait that its stack shows, where that matters. */
    bool is_known, has_shown;
};

static struct activity_sign *entry_of(struct observation *observation, profile_id activity)
{
    ARRAY_RESERVE(observation->activities, activity + 1);
    return &observation->activities.items[activity];
}

static enum wait_kind shown_wait(struct observation *observation, profile_id activity)
{
    struct activity_sign *entry = entry_of(observation, activity);
    if (!entry->has_shown)
        entry->shown = activity_wait(&observation->profile.dictionary, activity).kind;
    entry->has_shown = true;
    return entry->shown;
}

/* A call for other ranks also copies and reduces data, which is progress. */
static struct stack_sign sign_of(struct observation *observation, profile_id activity)
{
    const struct profile_dictionary *dictionary = &observation->profile.dictionary;
    struct activity_sign *entry = entry_of(observation, activity);
    if (entry->is_known)
        return entry->sign;
    profile_id stack = profile_activity(dictionary, activity)->stack;
    profile_id caller = profile_stack(dictionary, profile_stack(dictionary, stack)->caller)->frame;
    entry->is_known = true;
    entry->sign = wait_signs_of_stack(&observation->signs, dictionary, stack);
    if (entry->sign.kind == SIGN_RANK_CALL && shown_wait(observation, activity) == WAIT_NONE &&
        !matches_any(frame_names(dictionary, caller).module, EVENT_LIBRARY))
        entry->sign = (struct stack_sign){0};
    return entry->sign;
}

static bool is_same_sign(struct stack_sign a, struct stack_sign b)
{
    return a.kind == b.kind && (!a.call || text_equal(a.call, b.call)) && a.caller == b.caller;
}

/* A sample can lack its outer frames, its native ones or all, and then does not show that the thread left its call. */
static bool may_lie_in_call(const struct profile_dictionary *dictionary, profile_id id, struct stack_sign call)
{
    const struct profile_activity *activity = profile_activity(dictionary, id);
    if (activity->flags & ACTIVITY_IS_CUT || (activity->wait == WAIT_NONE && !activity->stack))
        return true;
    if (activity->wait != WAIT_NONE)
        return false;
    profile_id stack = call.caller;
    while (stack && !frame_names(dictionary, profile_stack(dictionary, stack)->frame).is_python)
        stack = profile_stack(dictionary, stack)->caller;
    return stack == activity->stack;
}

static void follow_call(struct observation *observation, struct observed_thread *thread,
                        const struct slice_count *counts, size_t count)
{
    bool has_left = false;
    for (const struct slice_count *each = counts; each < counts + count; each++) {
        if (is_same_sign(sign_of(observation, each->activity), thread->sign)) {
            thread->call_seen = observation->end;
            thread->call_samples += each->samples;
            has_left |= (profile_activity(&observation->profile.dictionary, each->activity)->flags &
                         ACTIVITY_CALLED_AGAIN) != 0;
        } else {
            has_left |= !may_lie_in_call(&observation->profile.dictionary, each->activity, thread->sign);
        }
    }
    if (has_left || observation->end - thread->call_seen > LONGEST_UNSEEN_CALL_SECONDS) {
        thread->sign_since = observation->end;
        thread->call_samples = 0;
    }
}

static bool computes(struct observation *observation, const struct profile_slice *slice, const struct slice_thread *row)
{
    const struct profile_dictionary *dictionary = &observation->profile.dictionary;
    const struct slice_count *counts = slice->counts.items + row->first_count;
    const struct profile_thread *thread = profile_thread(dictionary, row->thread);
    double needed = WORKING_SHARE * (slice->end - slice->start);
    struct slice_count sum = {0};
    for (const struct slice_count *each = counts; each < counts + row->count_count; each++) {
        if (profile_activity(dictionary, each->activity)->wait != WAIT_NONE ||
            (thread->tid != thread->pid && shown_wait(observation, each->activity) == WAIT_SPIN))
            continue;
        sum.samples += each->samples;
        sum.seconds += each->seconds * (1 - row->queued_share);
        if (sum.samples >= WORKING_SAMPLES && sum.seconds >= needed)
            return true;
    }
    return false;
}

static void take_thread(struct observation *observation, const struct profile_slice *slice,
                        const struct slice_thread *row)
{
    const struct slice_count *counts = slice->counts.items + row->first_count, *heaviest = counts, *call = NULL;
    ARRAY_RESERVE(observation->threads, row->thread + 1);
    if (observation->threads.count <= row->thread)
        observation->threads.count = row->thread + 1;
    struct observed_thread *thread = &observation->threads.items[row->thread];
    if (!thread->activity || row->has_ended)
        observation->progress = fmax(observation->progress, row->has_ended ? slice->end : row->last_ran);
    for (const struct slice_count *each = counts; each < counts + row->count_count; each++) {
        heaviest = each->seconds > heaviest->seconds ? each : heaviest;
        enum sign_kind kind = sign_of(observation, each->activity).kind;
        thread->is_of_rank |= kind == SIGN_RANK_CALL || kind == SIGN_JOINS_RANKS;
        if (kind == SIGN_RANK_CALL && (!call || each->seconds > call->seconds))
            call = each;
    }
    const struct profile_activity *before = profile_activity(&observation->profile.dictionary, thread->activity);
    if (before->wait != WAIT_NONE && before->wait != WAIT_SLEEP && !(before->flags & ACTIVITY_HAS_ALTERNATIVE) &&
        row->last_ran > thread->seen && thread->seen - thread->last_ran >= LONG_WAIT_SECONDS)
        thread->unblocked = row->last_ran;
    bool stays_in_call = !call && thread->sign.kind == SIGN_RANK_CALL &&
                         may_lie_in_call(&observation->profile.dictionary, heaviest->activity, thread->sign);
    /* A thread that fell asleep late in the slice is where its last sample shows it. */
    bool is_asleep = row->last_activity && row->last_ran < slice->end &&
                     profile_activity(&observation->profile.dictionary, row->last_activity)->wait != WAIT_NONE;
    if (!stays_in_call)
        thread->activity = call ? call->activity : is_asleep ? row->last_activity : heaviest->activity;
    struct stack_sign sign = sign_of(observation, thread->activity);
    if (!is_same_sign(sign, thread->sign)) {
        thread->sign_since = fmin(slice->end, row->last_ran);
        thread->call_samples = 0;
    }
    thread->sign = sign;
    thread->seen = slice->end;
    thread->last_ran = row->last_ran;
    thread->has_ended = row->has_ended;
    thread->shares_cpu = row->queued_share >= SHARED_CPU_SHARE;
    if (sign.kind == SIGN_RANK_CALL)
        follow_call(observation, thread, counts, row->count_count);
    else if (row->last_ran > observation->progress && computes(observation, slice, row))
        observation->progress = fmax(observation->progress, row->last_ran);
}

static void forget_numbers(struct observation *observation)
{
    wait_signs_free(&observation->signs);
    free(observation->threads.items);
    free(observation->activities.items);
    memset(&observation->threads, 0, sizeof(observation->threads));
    memset(&observation->activities, 0, sizeof(observation->activities));
    observation->end = 0;
}

static void take_slice(void *context, const struct profile *profile, const struct profile_slice *slice)
{
    struct observation *observation = context;
    if (profile->prunings != observation->prunings) {
        observation->prunings = profile->prunings;
        forget_numbers(observation);
    }
    if (slice->start - observation->end > LONGEST_GAP_SECONDS)
        observation->progress = slice->start;
    if (slice->end - slice->start > LONGEST_SLICE_SECONDS)
        observation->progress = slice->end;
    observation->end = slice->end;
    ARRAY_EACH (row, slice->threads)
        take_thread(observation, slice, row);
}

static void take_frame(void *context, double monotonic, bool is_sample)
{
    (void)is_sample;
    ((struct reader *)context)->time = monotonic;
}

static void take_value(void *context, size_t number, double value)
{
    struct reader *reader = context;
    struct gpu_series series = reader->series[number];
    if (!series.gpu || reader->time > reader->until)
        return;
    if (series.metric == METRIC_GPU_JOB_PROCESSES)
        reader->lacks_job[series.gpu] = value == 0;
    else if (value >= 1 && !reader->lacks_job[series.gpu])
        reader->observation->gpu_busy = reader->time;
}

static struct gpu_series *find_gpu_series(const struct recording *recording)
{
    struct gpu_series *all = xcalloc(recording->series.count + 1, sizeof(*all));
    struct item_set gpus = {0};
    ARRAY_EACH (definition, recording->series) {
        int metric = definition->name ? metric_find(definition->name) : -1;
        if (metric == METRIC_GPU_UTILIZATION || metric == METRIC_GPU_JOB_UTILIZATION ||
            metric == METRIC_GPU_JOB_PROCESSES)
            all[definition - recording->series.items] = (struct gpu_series){
                (enum metric_id)metric, item_set_add(&gpus, definition->entity, strlen(definition->entity) + 1)};
    }
    item_set_free(&gpus);
    return all;
}

bool observation_read(struct observation *observation, const struct stall_source *source)
{
    double until = source->until;
    struct recording recording;
    *observation = (struct observation){source, .origin = NAN};
    if (recording_open_at(&recording, source->path, NULL, source->start, &(struct error){0}) < 0)
        return false;
    const struct run_record *run = RECORD_ONLY(recording.records, run);
    ARRAY_EACH (rank, recording.records->of.start)
        observation->origin = fmin(observation->origin, rank->monotonic);
    struct reader reader = {observation, find_gpu_series(&recording), xcalloc(recording.series.count + 1, sizeof(bool)),
                            .until = until};
    struct profile_decoder *decoder =
        profile_decoder_new(&observation->profile, observation->origin, take_slice, observation);
    profile_decoder_end_at(decoder, until);
    recording_replay(&recording, (struct replay){take_frame, take_value, &reader, decoder});
    profile_decoder_free(decoder);
    observation->is_launched = run->launch.exists;
    observation->is_complete = !run->elsewhere && !recording.records->of.elsewhere.count &&
                               fmin(reader.time, until) - observation->end < LONGEST_SLICE_SECONDS;
    free(reader.series);
    free(reader.lacks_job);
    recording_close(&recording);
    return observation->end > 0 && !isnan(observation->origin);
}

void observation_free(struct observation *observation)
{
    profile_free(&observation->profile);
    forget_numbers(observation);
}
