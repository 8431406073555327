#include "profile/perf_sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/perf_event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

/* An armed event interrupts its thread at this period until it finds the thread outside the kernel. */
#define SHORTEST_PERIOD_NANOSECONDS 50000
/* Late samples come at random within as long again, so that one thread is not seen waiting for the sample of another.
 */
#define LATE_PERIOD_NANOSECONDS 2000000
/* A thread that has lately run for long while armed gets a period that keeps it to about this many interrupts. */
#define USUAL_INTERRUPTS 16
#define ARMED_TIME_DECAY 0.9
/* A thread that gave no sample in this many periods is in the kernel. */
#define PERIODS_IN_KERNEL 2
/* Even a disabled event adds about 0.3 microseconds to each sleep. */
#define MOST_SLEEPS_PER_SECOND 8000.0
/*
 * A thread that has ever had an event pays about 0.1 microseconds a sleep for as long as any event is open. While one
 * sleeps this often, all of ours are closed.
 */
#define SLEEPS_THAT_CLOSE_ALL 40000.0
#define CLOSED_SECONDS 2.0
/* The kernel patches its scheduler for the first event, by when the thread is no longer where Python's stack says. */
#define SLOW_OPEN_SECONDS 0.005
/* So many samples of such threads are worth a word in the report. */
#define NOTABLE_SPARED_SAMPLES 32

/* The job's user has one allowance for rings, and io_uring counts them against RLIMIT_MEMLOCK. We take this share. */
#define LOCKED_SHARE 0.25
#define MAX_LOCKED_BYTES 3e6
#define LACK_OF_RINGS_SECONDS 1.0
#define USUAL_LOCKED_KIB_PER_CPU 516

struct perf_thread {
    struct perf_event event;
    bool is_refused, is_armed, is_late;
    bool has_shot_left; /* The kernel still counts an earlier refresh, which never fired. */
    uint64_t turn;      /* It rises with each use of a ring. */
    uint64_t period, clock;
    double armed_nanoseconds; /* This is the most that it has run for one sample, and fades. */
};

struct perf_sampler {
    struct layers *layers;
    bool is_allowed, samples_kernel, may_refresh;
    double closed_until, lacks_rings_until;
    ARRAY(struct perf_thread *) open;
    size_t most_open, armed, spared_samples;
    uint64_t turn, awaited_turn;
    unsigned short random[3];
};

bool perf_sampler_is_allowed(struct error *err)
{
    bool may_sample_kernel;
    return perf_event_try(&may_sample_kernel, err);
}

/*
 * In some releases of Linux 6.16 and 6.17, a clock event that uses up its refresh cancels its timer from within that
 * timer, and the machine hangs. There an event is enabled instead, and fires until it is collected.
 */
static bool is_refresh_safe(void)
{
    struct utsname system;
    return uname(&system) == 0 && !text_starts_with(system.release, "6.16.") &&
           !text_starts_with(system.release, "6.17.") &&
           !(text_starts_with(system.release, "6.18.0") && strstr(system.release, "rc"));
}

static size_t count_affordable_rings(void)
{
    uint64_t kib_per_cpu = USUAL_LOCKED_KIB_PER_CPU;
    struct rlimit limit = {0};
    file_read_u64("/proc/sys/kernel/perf_event_mlock_kb", &kib_per_cpu);
    getrlimit(RLIMIT_MEMLOCK, &limit);
    double allowance = fmin((double)kib_per_cpu * 1024 * (double)sysconf(_SC_NPROCESSORS_ONLN), (double)limit.rlim_cur);
    /* One is left for the event that watches page faults. */
    return (size_t)fmax(fmin(allowance * LOCKED_SHARE, MAX_LOCKED_BYTES) / (double)perf_event_locked_bytes() - 1, 1);
}

struct perf_sampler *perf_sampler_new(struct layers *layers)
{
    struct perf_sampler *sampler = xcalloc(1, sizeof(*sampler));
    struct error err = {0};
    sampler->layers = layers;
    sampler->is_allowed = perf_event_try(&sampler->samples_kernel, &err);
    sampler->may_refresh = is_refresh_safe();
    sampler->most_open = count_affordable_rings();
    if (!sampler->is_allowed)
        layers_note_problem(layers, LAYER_NATIVE, err.message, err.fix);
    return sampler;
}

static void close_event(struct perf_sampler *sampler, struct perf_thread *thread)
{
    if (!thread->event.ring)
        return;
    perf_event_close(&thread->event);
    sampler->armed -= thread->is_armed;
    thread->is_armed = thread->has_shot_left = false;
    thread->clock = 0;
    ARRAY_EACH (item, sampler->open)
        if (*item == thread)
            *item = sampler->open.items[--sampler->open.count];
}

static bool make_room(struct perf_sampler *sampler)
{
    if (sampler->open.count < sampler->most_open)
        return true;
    struct perf_thread *oldest = NULL;
    ARRAY_EACH (item, sampler->open)
        if (!(*item)->is_armed && (!oldest || (*item)->turn < oldest->turn))
            oldest = *item;
    if (oldest)
        close_event(sampler, oldest);
    else
        sampler->lacks_rings_until = clock_monotonic() + LACK_OF_RINGS_SECONDS;
    return oldest != NULL;
}

static bool open_event(struct perf_sampler *sampler, struct perf_thread *thread, pid_t tid, uint64_t period)
{
    if (!make_room(sampler))
        return false;
    double start = clock_monotonic();
    if (perf_event_attach(&thread->event, tid, period, sampler->samples_kernel)) {
        thread->period = period;
        *ARRAY_PUSH(sampler->open) = thread;
        return sampler->open.count > 1 || clock_monotonic() - start < SLOW_OPEN_SECONDS;
    }
    thread->is_refused = errno == EACCES || errno == EPERM;
    if (errno == ENOMEM && sampler->open.count)
        sampler->most_open = sampler->open.count;
    else if (errno == ENOMEM)
        layers_note_problem(sampler->layers, LAYER_NATIVE,
                            "some running threads have no native stacks, since no more memory may be locked",
                            "raise the limit with: ulimit -l");
    return false;
}

void perf_sampler_spare(struct perf_sampler *sampler, struct perf_thread *thread, double sleeps_per_second)
{
    if (sleeps_per_second > MOST_SLEEPS_PER_SECOND && !thread->is_armed)
        close_event(sampler, thread);
    if (sleeps_per_second <= SLEEPS_THAT_CLOSE_ALL)
        return;
    sampler->closed_until = clock_monotonic() + CLOSED_SECONDS;
    for (size_t i = sampler->open.count; i-- > 0;)
        if (!sampler->open.items[i]->is_armed)
            close_event(sampler, sampler->open.items[i]);
}

static bool would_slow_down(const struct perf_sampler *sampler, double sleeps_per_second)
{
    return sleeps_per_second > MOST_SLEEPS_PER_SECOND || clock_monotonic() < sampler->closed_until;
}

bool perf_sampler_permits(const struct perf_sampler *sampler, double sleeps_per_second, bool *samples_kernel)
{
    *samples_kernel = sampler->samples_kernel;
    return sampler->is_allowed && !would_slow_down(sampler, sleeps_per_second);
}

bool perf_sampler_arm(struct perf_sampler *sampler, struct perf_thread **thread, pid_t tid, double sleeps_per_second,
                      bool is_late)
{
    if (!sampler->is_allowed)
        return false;
    if (would_slow_down(sampler, sleeps_per_second)) {
        if (++sampler->spared_samples == NOTABLE_SPARED_SAMPLES)
            layers_note_problem(sampler->layers, LAYER_NATIVE,
                                "some running threads have no native stacks, since sampling would slow down a thread "
                                "that sleeps thousands of times a second",
                                NULL);
        return false;
    }
    struct perf_thread *own = *thread ? *thread : (*thread = xcalloc(1, sizeof(**thread)));
    uint64_t period = (uint64_t)fmax(own->armed_nanoseconds / USUAL_INTERRUPTS, SHORTEST_PERIOD_NANOSECONDS);
    period = is_late ? (uint64_t)(LATE_PERIOD_NANOSECONDS * (1 + erand48(sampler->random))) : period;
    own->is_late = is_late;
    if (!own->event.ring) {
        if (own->is_refused || !open_event(sampler, own, tid, period))
            return false;
    } else if (!sampler->samples_kernel || period != own->period) {
        /* This also drops what was left of the last period, so that a sample's clock tells which interrupt took it. */
        own->period = period;
        ioctl(own->event.fd, PERF_EVENT_IOC_PERIOD, &period);
    }
    perf_event_empty_ring(&own->event);
    bool refreshes = sampler->may_refresh && !own->has_shot_left;
    if (ioctl(own->event.fd, refreshes ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE, refreshes ? 1 : 0) != 0) {
        close_event(sampler, own);
        return false;
    }
    own->is_armed = true;
    own->turn = ++sampler->turn;
    sampler->armed++;
    return true;
}

bool perf_sampler_lacks_rings(const struct perf_sampler *sampler)
{
    return clock_monotonic() < sampler->lacks_rings_until;
}

bool perf_sampler_is_full(const struct perf_sampler *sampler)
{
    return sampler->armed >= sampler->most_open && sampler->turn > sampler->awaited_turn;
}

/* Returns the longest period of the newly armed events that have no news yet, or 0. */
static double longest_awaited_period(const struct perf_sampler *sampler)
{
    double period = 0;
    ARRAY_EACH (item, sampler->open)
        if ((*item)->is_armed && !(*item)->is_late && (*item)->turn > sampler->awaited_turn &&
            perf_event_peek(&(*item)->event, NULL) == PERF_NEWS_NONE)
            period = fmax(period, (double)(*item)->period * 1e-9);
    return period;
}

void perf_sampler_await(struct perf_sampler *sampler)
{
    /* Sleeping hands the CPU back to a thread that we have displaced. */
    static const double periods_to_sleep[] = {2, 5};
    double period;
    for (size_t i = 0; i < COUNT_OF(periods_to_sleep) && (period = longest_awaited_period(sampler)) > 0; i++)
        clock_poll(NULL, 0, clock_monotonic() + periods_to_sleep[i] * period);
    sampler->awaited_turn = sampler->turn;
}

/*
 * If the first interrupt found the thread in the kernel, a later one may find it in quite another function, which must
 * not be given the kernel's time.
 */
static enum perf_outcome judge_sample(const struct perf_sampler *sampler, const struct perf_thread *thread,
                                      const struct perf_sample *sample)
{
    if (sampler->samples_kernel || sample->clock - thread->clock < 2 * thread->period)
        return PERF_SAMPLED;
    return sample->is_after_system_call ? PERF_SAMPLED : PERF_IN_KERNEL;
}

enum perf_outcome perf_sampler_collect(struct perf_sampler *sampler, struct perf_thread *thread, bool is_last_try,
                                       struct thread_state *state)
{
    struct perf_sample sample;
    const struct perf_event *event = &thread->event;
    uint64_t kernel_time = PERIODS_IN_KERNEL * thread->period;
    enum perf_news news = perf_event_peek(event, &sample);
    if (news == PERF_NEWS_NONE && !is_last_try && perf_event_clock(event) - thread->clock < kernel_time)
        return PERF_PENDING;
    bool has_stopped = news == PERF_NEWS_SAMPLE && sampler->may_refresh && !thread->has_shot_left;
    if (!has_stopped) {
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
        news = perf_event_peek(event, &sample);
    }
    uint64_t clock = perf_event_clock(event), ran = clock - thread->clock;
    enum perf_outcome outcome = ran >= kernel_time && news == PERF_NEWS_NONE ? PERF_IN_KERNEL : PERF_MISSED;
    if (news == PERF_NEWS_SAMPLE) {
        outcome = judge_sample(sampler, thread, &sample);
        *state = sample.state;
    }
    thread->clock = clock;
    thread->armed_nanoseconds = fmax(thread->is_late ? 0 : (double)ran, thread->armed_nanoseconds * ARMED_TIME_DECAY);
    thread->has_shot_left = news == PERF_NEWS_NONE || news == PERF_NEWS_LEFT;
    thread->is_armed = false;
    sampler->armed--;
    /* The event may be dead, as when another thread has called exec and so has taken over this one's number. */
    if (!ran || !clock)
        close_event(sampler, thread);
    return outcome;
}

void perf_sampler_forget(struct perf_sampler *sampler, struct perf_thread **thread)
{
    if (*thread)
        close_event(sampler, *thread);
    free(*thread);
    *thread = NULL;
}
