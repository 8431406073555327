/* The finding about a job that starts a process for each item, and so spends its time on starting them. */
#include "analysis/code/thread_mix.h"
#include "analysis/rules/finding_code.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MIN_SHARE 0.25
#define FULL_SHARE 0.8
#define MIN_PROCESSES 6
/* If samples hardly ever meet a program's process twice, its processes end within a tick. */
#define BRIEF_SAMPLES 1.3
#define BRIEF_SECONDS 0.13
/* A longer process that one sample meets may have done real work. */
#define SURELY_BRIEF_SECONDS 0.05
#define PROGRAMS_NAMED 2
#define STARTS_PROCESS                                                                          \
    "*/subprocess.py *_execute_child|*__init__;*/multiprocessing/popen_*.py *poll;<built-in * " \
    "fork|fork_exec|system|posix_spawn*;"                                                       \
    "* fork|vfork|__fork|__vfork|_Fork|__libc_fork|*posix_spawn*|execve|_dl_start*|_dl_sysdep_start"
#define STARTS_PYTHON "<frozen importlib* *;* Py_Initialize*|Py_Finalize*"

struct program {
    double processes, samples, seconds;
};

struct starts {
    const struct node_evidence *seen;
    struct program *programs; /* The number of a program's name is its place. */
    struct signs starts_process, starts_python;
};

static struct program *count_programs(const struct critical_path *path)
{
    struct program *programs = xcalloc(item_set_size(&path->profile->dictionary.texts) + 1, sizeof(*programs));
    struct item_set threads = {0};
    ARRAY_EACH (total, path->profile->totals) {
        const struct profile_thread *thread = profile_thread(&path->profile->dictionary, total->thread);
        uint32_t number;
        /* Pruning has summed the threads without an id. */
        if (thread->tid != thread->pid || !thread->pid || path_is_root(path, thread))
            continue;
        struct program *program = &programs[thread->program];
        program->processes += item_set_add_new(&threads, &total->thread, sizeof(total->thread), &number);
        program->samples += (double)total->samples;
        program->seconds += total->seconds;
    }
    item_set_free(&threads);
    return programs;
}

static bool is_brief(const struct program *program)
{
    return program->processes > 0 && program->samples <= BRIEF_SAMPLES * program->processes &&
           program->seconds <= BRIEF_SECONDS * program->processes;
}

/* The workers of a pool start together and stay, so only a job that replaces its processes has many that are short. */
static bool is_started_often(const struct starts *starts, const struct program *program)
{
    return program->processes >= MIN_PROCESSES &&
           share_of_run(starts->seen, program->seconds / program->processes) < MIN_SHARE;
}

static bool is_start(struct starts *starts, const struct path_step *step)
{
    const struct total_meaning *end = step->end;
    const struct program *program = &starts->programs[end->thread->program];
    bool is_root = path_is_root(&starts->seen->path, end->thread);
    if (end->role == ROLE_SLEEPS)
        return false;
    /* No sample met the child at work. One that lived long did something else that was not seen. */
    profile_id holder = end->activity->holder;
    const struct program *child =
        &starts->programs[profile_thread(&starts->seen->path.profile->dictionary, holder)->program];
    if (end->wait.kind == WAIT_CHILD || (end->wait.kind == WAIT_PIPE && end->role == ROLE_WAITS_INSIDE))
        return holder ? is_brief(child) || (end->wait.kind == WAIT_CHILD && !child->processes)
                      : end->wait.kind == WAIT_CHILD || !*end->wait.target;
    if (!is_root && is_brief(program))
        return true;
    bool has_no_python = !end->place.frame || end->place.origin <= ORIGIN_SYSTEM;
    bool is_python = text_starts_with(total_program(&starts->seen->path, end), "python");
    if (!is_root && is_python && is_started_often(starts, program) &&
        (has_no_python || signs_in_total(&starts->starts_python, end)))
        return true;
    return end->role == ROLE_RUNS && !end->place.is_worker && signs_in_total(&starts->starts_process, end);
}

/* Lists the programs that took most of the time in `children`, and returns how many of their processes were seen. */
static double name_programs(struct finding *finding, const struct starts *starts, const struct code_place *caller,
                            const struct code_places *children, struct buffer *names)
{
    double processes = 0;
    size_t named = 0;
    ARRAY_EACH (child, children->all) {
        processes += starts->programs[child->steps.items->end->thread->program].processes;
        /* A child has its parent's name until it calls exec. */
        if (named == PROGRAMS_NAMED || (named && text_equal(child->program, caller->program)) ||
            child->seconds < children->all.items->seconds / 4)
            continue;
        buffer_printf(names, "%s%s", named++ ? " and " : "", child->program);
        code_list_add(&finding->code, child, finding->to - finding->from);
    }
    return processes;
}

static void report(struct node_evidence *seen, const struct starts *starts, const struct code_places *callers,
                   const struct code_places *children)
{
    const struct code_place *caller = callers->all.items;
    double seconds = caller->is_own ? caller->seconds : callers->seconds;
    struct finding *finding = finding_of_place(seen, caller, seconds);
    if (!caller->is_own && children->all.count) {
        code_list_free(&finding->code);
        finding->code = (struct code_list){0};
    }
    struct buffer names = {0};
    finding->evidence.processes_seen = name_programs(finding, starts, caller, children, &names);
    const char *chief = children->all.count ? children->all.items->program : "";
    finding_set_wait(finding, (struct activity_wait){WAIT_CHILD, chief});
    finding_say(finding, "%s of the run went to starting one short process after another%s%s%s%s.",
                format_percent(100 * share_of_run(seen, seconds)).text, names.size ? ", chiefly " : "",
                buffer_text(&names), caller->is_own ? ", in " : "", caller->is_own ? place_name(caller).text : "");
    buffer_free(&names);
    struct advice advice = finding_advise_place(finding, seen, caller, CASE_SPAWNS);
    /* Short processes that fill the cores may well do real work. */
    bool is_start_up = children->seconds < seconds / 2 || text_starts_with(chief, "python");
    if (!is_start_up && place_thread_mix(caller).running >= FULL_SHARE * fmax(seen->cores_allowed, 2)) {
        finding->severity = SEVERITY_INFO;
        finding->likely_gain = NAN;
        return;
    }
    double tick = seen->path.profile->seconds / (double)seen->path.profile->ticks;
    finding->likely_gain = is_start_up || tick <= SURELY_BRIEF_SECONDS ? seconds * advice.saved_share : NAN;
}

void find_short_processes(struct node_evidence *seen)
{
    if (!code_is_judged(seen))
        return;
    const struct critical_path *path = &seen->path;
    struct starts starts = {seen, count_programs(path), signs_of(path, STARTS_PROCESS), signs_of(path, STARTS_PYTHON)};
    struct code_places callers, children;
    code_places_start(&callers, path);
    code_places_start(&children, path);
    callers.ignores_waits = children.ignores_waits = children.ignores_functions = true;
    ARRAY_EACH (step, path->steps) {
        if (!is_start(&starts, step))
            continue;
        code_places_add(&callers,
                        (struct path_step){step->window, step->waiter ? step->waiter : step->end, NULL, step->seconds});
        if (!path_is_root(path, step->end->thread) && step->end->role != ROLE_WAITS_INSIDE)
            code_places_add(&children, (struct path_step){step->window, step->end, NULL, step->seconds});
    }
    code_places_finish(&callers);
    code_places_finish(&children);
    const struct code_place *caller = callers.all.items;
    if (callers.all.count && share_of_run(seen, caller->is_own ? caller->seconds : callers.seconds) >= MIN_SHARE &&
        ((children.all.count && children.all.items->steps.count >= MIN_PROCESSES) || place_is_repeated(caller)))
        report(seen, &starts, &callers, &children);
    code_places_free(&callers);
    code_places_free(&children);
    signs_free(&starts.starts_process);
    signs_free(&starts.starts_python);
    free(starts.programs);
}
