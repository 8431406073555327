#include "long_profile.h"

#include "store/profile_encoder.h"

#include <math.h>
#include <stdio.h>

#define SLICE_SECONDS 5
#define TICKS 50
#define BUSY_THREADS 9
#define IDLE_THREADS 30
#define BRIEF_THREADS 3
#define PLACES 2000
#define PYTHON_DEPTH 30
#define DEPTH 40
#define LATE_SECONDS (23 * 3600)
/* The profiler begins a generation by the same rule. */
#define MAX_DICTIONARY_ITEMS 32768
#define GENERATION_SECONDS 3600

static struct profile_dictionary dictionary;
static struct profile_slice slice;
static profile_id known_places[2][PLACES + 1];
static unsigned short random_state[3];
static unsigned serial, rank;
static double generation_due;

static profile_id numbered_text(const char *start, unsigned number, const char *end)
{
    char text[128];
    snprintf(text, sizeof(text), "%s%x%s", start, number * 2654435761U, end);
    return profile_add_text(&dictionary, text);
}

static profile_id call(profile_id caller, struct profile_frame frame)
{
    return profile_add_stack(&dictionary, (struct profile_stack){caller, profile_add_frame(&dictionary, frame)});
}

static profile_id named_activity(const char *function, enum wait_kind wait)
{
    struct profile_frame frame = {profile_add_text(&dictionary, function), .language = LANGUAGE_PYTHON};
    return profile_add_activity(&dictionary, (struct profile_activity){call(0, frame), wait});
}

/* Places share their outer frames, and part ways further in. */
static profile_id place_activity(bool is_worker, unsigned place)
{
    profile_id *known = &known_places[is_worker][place], stack = 0;
    for (unsigned depth = 0; !*known && depth < DEPTH; depth++) {
        unsigned branch = place >> (DEPTH - 1 - depth) / 2,
                 function = (branch / 2 * 41 + depth + 700 * is_worker) % 1500;
        struct profile_frame frame = {numbered_text("compute_step_", function, ""),
                                      .line = 20 + function % 700 + branch % 2,
                                      .language = depth < PYTHON_DEPTH ? LANGUAGE_PYTHON : LANGUAGE_CPP};
        if (depth < PYTHON_DEPTH)
            frame.file = numbered_text("/opt/venv/lib/python3.12/site-packages/model/", function % 200, ".py");
        else
            frame.module = numbered_text("/opt/venv/lib/lib", function % 8, ".so");
        stack = call(stack, frame);
    }
    if (!*known)
        *known =
            profile_add_activity(&dictionary, (struct profile_activity){stack, place == 1 ? WAIT_PIPE : WAIT_NONE});
    return *known;
}

static profile_id draw_activity(bool is_worker, bool is_endless)
{
    profile_id id = place_activity(is_worker, (unsigned)pow(PLACES, erand48(random_state)));
    struct profile_activity activity = *profile_activity(&dictionary, id);
    double chance = is_endless ? erand48(random_state) : 1;
    if (chance > 0.9 && is_endless && !is_worker && slice.start >= LATE_SECONDS)
        return named_activity("late", WAIT_NONE);
    if (chance < 0.05) {
        activity.stack = call(activity.stack, (struct profile_frame){numbered_text("generated_", ++serial, "")});
    } else if (chance < 0.1) {
        activity.wait = WAIT_STORAGE;
        activity.target = numbered_text("/data/images/", ++serial, ".jpg");
    }
    return profile_add_activity(&dictionary, activity);
}

static struct slice_thread *add_thread(unsigned pid, unsigned tid, double last_ran)
{
    profile_id name = profile_add_text(&dictionary, "python3");
    struct slice_thread *thread = ARRAY_PUSH(slice.threads);
    *thread =
        (struct slice_thread){profile_add_thread(&dictionary, (struct profile_thread){rank, pid, tid, name, name}),
                              slice.counts.count, .last_ran = last_ran};
    return thread;
}

static void count(struct slice_thread *thread, profile_id activity, unsigned samples)
{
    size_t place = thread->first_count;
    while (place < slice.counts.count && slice.counts.items[place].activity != activity)
        place++;
    if (place == slice.counts.count) {
        *ARRAY_PUSH(slice.counts) = (struct slice_count){activity};
        thread->count_count++;
    }
    slice.counts.items[place].samples += samples;
    slice.counts.items[place].seconds += (double)samples * SLICE_SECONDS / TICKS;
    thread->last_activity = activity;
}

static void fill_slice(bool is_endless)
{
    slice.threads.count = slice.counts.count = 0;
    for (unsigned i = 0; i < BUSY_THREADS; i++) {
        struct slice_thread *thread = add_thread(100 + i, 100 + i, slice.end);
        thread->queued_share = 0.02 * erand48(random_state);
        for (unsigned tick = 0; tick < TICKS; tick++)
            count(thread, draw_activity(i > 0, is_endless), 1);
    }
    for (unsigned i = 0; i < IDLE_THREADS; i++)
        count(add_thread(100, 200 + i, 0), named_activity("thread_idles", WAIT_LOCK), TICKS);
    for (unsigned i = 0; is_endless && i < BRIEF_THREADS; i++) {
        struct slice_thread *thread = add_thread(100, 1000 + ++serial, slice.end);
        thread->has_ended = true;
        count(thread, draw_activity(true, true), 1);
    }
}

static struct profile_encoder encoder;

void long_profile_begin_again(unsigned new_rank)
{
    rank = new_rank;
    slice.end = generation_due = 0;
    profile_encoder_free(&encoder);
    encoder = (struct profile_encoder){0};
}

static void add_block(void *writer, const struct buffer *payload)
{
    writer_add_profile(writer, (const uint8_t *)payload->data, payload->size);
}

void long_profile_add_until(struct writer *writer, double seconds, bool is_endless)
{
    static uint32_t generation;
    encoder.emit = add_block;
    encoder.context = writer;
    while (slice.end + SLICE_SECONDS <= seconds) {
        if (slice.end >= generation_due || profile_dictionary_size(&dictionary) > MAX_DICTIONARY_ITEMS) {
            profile_dictionary_free(&dictionary);
            for (size_t place = 0; place <= PLACES; place++)
                known_places[0][place] = known_places[1][place] = 0;
            generation++;
            generation_due = slice.end + GENERATION_SECONDS;
        }
        slice.start = slice.end;
        slice.end += SLICE_SECONDS;
        slice.ticks = TICKS;
        fill_slice(is_endless);
        profile_encode_slice(&encoder, &dictionary, generation, &slice);
    }
}
