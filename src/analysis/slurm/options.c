#include "analysis/slurm/options.h"

#include "base/text.h"
#include "base/units.h"
#include "model/tres.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+"
#define LONGEST_LIST 150

struct option_writer {
    struct slurm_plan *plan;
    const struct slurm_job *job;
    char gpu_type[130];   /* It ends in a colon, or is empty. */
    double gpus_per_task; /* It is for next time, and 0 if there are to be none. */
};

/* It goes into a script, so it must not have what a shell or sbatch would act on. */
static bool is_plain(const char *text, const char *letters)
{
    return text && *text && strlen(text) <= LONGEST_LIST && !text[strspn(text, letters)];
}

static PRINTF_LIKE(3) void add(struct option_writer *writer, enum request_part resource, const char *format, ...)
{
    struct slurm_part *part = &writer->plan->of[resource];
    size_t size = strlen(part->options);
    if (size && size + 1 < sizeof(part->options))
        part->options[size++] = ' ';
    va_list args;
    va_start(args, format);
    text_vformat(part->options + size, sizeof(part->options) - size, format, args);
    va_end(args);
}

/* Slurm would refuse that option beside the new ones, or let it win. */
static void replace(const struct option_writer *writer, const char *option)
{
    name_list_add(&writer->plan->replaced_options, option);
}

static bool is_whole(double count)
{
    return count >= 1 && isfinite(count) && count == floor(count);
}

static bool is_listed_per_task(const struct slurm_job *job, const char *option)
{
    return text_equal(option, "--cpus-per-task") ? tres_has_cpus(job->tres.per_task)
                                                 : tres_gpus(job->tres.per_task).count > 0;
}

/* From 23.02 on, --tres-per-task can give what `option` does, and then stands for it. */
static bool is_in_tres_per_task(const struct slurm_job *job, const char *option)
{
    return is_listed_per_task(job, option) && slurm_was_written(job, "--tres-per-task") &&
           !slurm_was_written(job, option) && is_plain(job->tres.per_task, WORD_LETTERS ":/=,");
}

/* Some recordings have the job's amounts, but not the lists and options that they came from. */
static bool has_short_answer(const struct slurm_job *job)
{
    return job->answer->exists && !job->tres.exists;
}

static bool may_require_hosts(const struct slurm_job *job)
{
    return job->answer->required_hosts || !job->tres.exists;
}

/* The releases that have --tres-per-task are those that tell a job's start. */
static bool has_unknown_tres_per_task(const struct slurm_job *job)
{
    return has_short_answer(job) && !isnan(job->scheduler->started_unix);
}

/* The variable shows that this release has --tres-per-task, and nothing shows that the job did not use it. */
static bool may_be_in_tres_per_task(const struct slurm_job *job, const char *option)
{
    return has_unknown_tres_per_task(job) ||
           (job->scheduler->tres_per_task && is_listed_per_task(job, option) && !slurm_was_written(job, option));
}

static void write_nodes(struct option_writer *writer)
{
    const struct slurm_part *nodes = &writer->plan->of[REQUEST_NODES];
    if (!nodes->is_changed)
        return;
    add(writer, REQUEST_NODES, "--nodes=%.0f", nodes->amount);
    if (may_require_hosts(writer->job))
        replace(writer, "--nodelist");
}

static void write_tasks(struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    const struct slurm_part *of = writer->plan->of;
    double tasks = of[REQUEST_TASKS].amount, nodes = of[REQUEST_NODES].amount;
    /* The controller also works the number out from other options, and a step sets the variable from its own. */
    bool had_per_node =
        slurm_was_given(job, "--ntasks-per-node") && (!job->tres.exists || job->answer->tasks_per_node > 0);
    if (!of[REQUEST_TASKS].is_changed)
        return;
    if (is_whole(tasks / nodes) && (had_per_node || (nodes > 1 && !of[REQUEST_NODES].is_changed))) {
        /* The number of nodes may have followed from --ntasks. */
        if (nodes > 1 && !of[REQUEST_NODES].is_changed)
            add(writer, REQUEST_TASKS, "--nodes=%.0f", nodes);
        add(writer, REQUEST_TASKS, "--ntasks-per-node=%.0f", tasks / nodes);
        replace(writer, "--ntasks");
        return;
    }
    add(writer, REQUEST_TASKS, "--ntasks=%.0f", tasks);
    if (had_per_node || job->answer->tasks_per_node > ceil(tasks / nodes))
        replace(writer, "--ntasks-per-node");
}

/* Returns the count that the job's option had: NAN without the option, and INFINITY if only its variable is known. */
static double gpus_before(const struct slurm_job *job, const char *list, const char *option)
{
    double count = tres_gpus(list).count;
    return isnan(count) && !job->tres.exists && slurm_was_given(job, option) ? INFINITY : count;
}

/* Returns whether the option can give that count. Otherwise it is to go. */
static bool write_gpu_option(struct option_writer *writer, const char *option, double count)
{
    if (is_whole(count))
        add(writer, REQUEST_GPUS, "%s=%s%.0f", option, writer->gpu_type, count);
    else
        replace(writer, option);
    return is_whole(count);
}

/* --gres and --gpus-per-node look the same to the controller. Only the second sets a variable, as does a step's. */
static bool write_gpus_per_node(struct option_writer *writer, double count)
{
    const struct slurm_job *job = writer->job;
    const char *list = job->tres.per_node;
    bool is_gres = !slurm_was_given(job, "--gpus-per-node");
    if (is_gres && is_whole(count) && is_plain(list, WORD_LETTERS ":/=,")) {
        struct buffer others = {0};
        tres_append_others(&others, list, false);
        add(writer, REQUEST_GPUS, "--gres=gpu:%s%.0f%s", writer->gpu_type, count, buffer_text(&others));
        buffer_free(&others);
        return true;
    }
    if (is_gres || (!isnan(job->scheduler->step) && !slurm_was_written(job, "--gpus-per-node")))
        replace(writer, "--gres=gpu");
    return !is_gres && write_gpu_option(writer, "--gpus-per-node", count);
}

static bool write_gpus_per_task(struct option_writer *writer, double count)
{
    const struct slurm_job *job = writer->job;
    bool is_in_tres = is_in_tres_per_task(job, "--gpus-per-task");
    writer->gpus_per_task = is_whole(count) ? count : 0;
    if (is_in_tres ? !is_whole(count) : may_be_in_tres_per_task(job, "--gpus-per-task"))
        replace(writer, "--tres-per-task=gres/gpu");
    return is_in_tres ? is_whole(count) : write_gpu_option(writer, "--gpus-per-task", count);
}

/* Without the controller's lists no variable shows --gres, and in some recordings none shows --gpus-per-task. */
static void replace_unknown_gpu_options(struct option_writer *writer, bool has_known_option)
{
    const struct slurm_job *job = writer->job;
    struct slurm_part *gpus = &writer->plan->of[REQUEST_GPUS];
    replace(writer, "--gres=gpu");
    if (has_unknown_tres_per_task(job) && !slurm_was_given(job, "--gpus-per-task")) {
        replace(writer, "--gpus-per-task");
        replace(writer, "--tres-per-task=gres/gpu");
    }
    if (gpus->amount > 0 && !*writer->gpu_type && (job->answer->exists || !has_known_option))
        text_copy(gpus->note, sizeof(gpus->note), "Keep the GPUs' type, if the request names one.");
}

static bool may_have_tasks_per_gpu(const struct slurm_job *job)
{
    return slurm_was_given(job, "--ntasks-per-gpu") ||
           (has_short_answer(job) && !slurm_was_given(job, "--gpus-per-task") && job->tasks > 1 &&
            is_whole(job->tasks / job->gpus));
}

/* Says whether the GPUs' options must be written anew although their number stays. */
static bool depend_on_changed_tasks(const struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    const struct slurm_part *of = writer->plan->of;
    if (of[REQUEST_TASKS].is_changed)
        return gpus_before(job, job->tres.per_task, "--gpus-per-task") > 0 || may_have_tasks_per_gpu(job) ||
               has_unknown_tres_per_task(job);
    /* When Slurm counts CPUs, it applies --ntasks-per-gpu to the rest of --gres too, and may not add nodes for them. */
    return of[REQUEST_CPUS].is_changed && may_have_tasks_per_gpu(job) &&
           (job->nodes > 1 || strchr(text_or(job->tres.per_node, ""), ','));
}

static void write_gpus(struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    struct slurm_part *of = writer->plan->of, *gpus = &of[REQUEST_GPUS];
    double of_job = gpus_before(job, job->tres.per_job, "--gpus"),
           of_node = gpus_before(job, job->tres.per_node, "--gpus-per-node");
    double of_socket = gpus_before(job, job->tres.per_socket, "--gpus-per-socket");
    double of_task = gpus_before(job, job->tres.per_task, "--gpus-per-task");
    double total = gpus->amount, nodes = of[REQUEST_NODES].amount, tasks = of[REQUEST_TASKS].amount;
    /* Whole nodes bring GPUs unasked. */
    gpus->is_changed |=
        total > 0 && (depend_on_changed_tasks(writer) || (writer->plan->leaves_whole_nodes && is_whole(total / nodes)));
    writer->gpus_per_task = fmax(of_task, 0);
    if (!gpus->is_changed || (job->has_several_gpu_types && total > 0))
        return;
    bool is_stated = false;
    if (of_job > 0)
        is_stated |= write_gpu_option(writer, "--gpus", total);
    if (of_node > 0)
        is_stated |= write_gpus_per_node(writer, total / nodes);
    if (of_socket > 0)
        is_stated |=
            write_gpu_option(writer, "--gpus-per-socket", of_socket * (total / nodes) / (job->gpus / job->nodes));
    if (of_task > 0)
        is_stated |= write_gpus_per_task(writer, total / tasks);
    if (!job->tres.exists && isnan(of_node))
        replace_unknown_gpu_options(writer, of_job > 0 || of_socket > 0 || of_task > 0);
    if (!is_stated && total > 0)
        write_gpu_option(writer, is_whole(total / nodes) ? "--gpus-per-node" : "--gpus",
                         is_whole(total / nodes) ? total / nodes : total);
    if (may_have_tasks_per_gpu(job))
        replace(writer, "--ntasks-per-gpu");
    /* The options that go may have been all that gave the number of tasks. */
    if (may_have_tasks_per_gpu(job) || (of_task > 0 && !writer->gpus_per_task && (of_job > 0 || of_node > 0)))
        of[REQUEST_TASKS].is_changed |= !isnan(job->tasks);
}

static void write_cpus(struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    const struct slurm_part *cpus = &writer->plan->of[REQUEST_CPUS];
    /* A job has more CPUs than its tasks asked for if it takes whole nodes or cores. */
    bool is_repeated = cpus->unit == PER_TASK && cpus->each * job->tasks >= job->cpus &&
                       !may_be_in_tres_per_task(job, "--cpus-per-task");
    if (writer->plan->leaves_whole_nodes)
        replace(writer, "--exclusive");
    if ((!cpus->is_changed && !is_repeated) || is_in_tres_per_task(job, "--cpus-per-task"))
        return;
    add(writer, REQUEST_CPUS, "--cpus-per-%s=%.0f", cpus->unit == PER_GPU ? "gpu" : "task", cpus->each);
    if (cpus->unit == PER_TASK && job->has_cpus_per_gpu)
        replace(writer, "--cpus-per-gpu");
    if (cpus->unit == PER_TASK && may_be_in_tres_per_task(job, "--cpus-per-task"))
        replace(writer, "--tres-per-task=cpu");
}

/* One line has the CPUs, the GPUs and whatever else the job asked for there, since sbatch keeps only the last. */
static void write_tres_per_task(struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    const struct slurm_part *of = writer->plan->of;
    bool has_cpus = is_in_tres_per_task(job, "--cpus-per-task");
    bool has_gpus = is_in_tres_per_task(job, "--gpus-per-task") && writer->gpus_per_task > 0;
    bool is_for_cpus = has_cpus && of[REQUEST_CPUS].is_changed;
    if (!is_for_cpus && !(has_gpus && of[REQUEST_GPUS].is_changed))
        return;
    char separator = strchr(job->tres.per_task, '=') ? '=' : ':';
    struct buffer list = {0};
    if (has_cpus)
        buffer_printf(&list, ",cpu%c%.0f", separator, of[REQUEST_CPUS].each);
    if (has_gpus)
        buffer_printf(&list, ",gres/gpu%s%.*s%c%.0f", *writer->gpu_type ? ":" : "", (int)strcspn(writer->gpu_type, ":"),
                      writer->gpu_type, separator, writer->gpus_per_task);
    tres_append_others(&list, job->tres.per_task, true);
    add(writer, is_for_cpus ? REQUEST_CPUS : REQUEST_GPUS, "--tres-per-task=%s", list.data + 1);
    buffer_free(&list);
}

static void write_memory(struct option_writer *writer)
{
    const struct slurm_job *job = writer->job;
    const struct slurm_part *memory = &writer->plan->of[REQUEST_MEMORY];
    const char *suffix = memory->unit == PER_CPU ? "-per-cpu" : memory->unit == PER_GPU ? "-per-gpu" : "";
    /* The job had all of a node's memory, or a default, and the amount that came of it may not be allowed as such. */
    bool was_unstated = memory->unit == PER_NODE && job->answer->memory_per_node_bytes == 0;
    if (memory->unit != PER_CPU && job->memory_per_cpu > 0)
        replace(writer, "--mem-per-cpu");
    if (memory->unit != PER_GPU && job->has_memory_per_gpu)
        replace(writer, "--mem-per-gpu");
    if (isnan(memory->each) || (!memory->is_changed && was_unstated))
        return;
    bool is_in_gib = memory->is_changed && memory->each > 4 * GIB && is_whole(memory->each / GIB);
    add(writer, REQUEST_MEMORY, "--mem%s=%.0f%s", suffix, ceil(memory->each / (is_in_gib ? GIB : MIB)),
        is_in_gib      ? "G"
        : memory->each ? "M"
                       : "");
}

static void write_time(struct option_writer *writer)
{
    double seconds = writer->plan->of[REQUEST_TIME].amount, minutes = seconds / 60, days = floor(minutes / 1440);
    char day_text[32] = "";
    if (isnan(seconds))
        return;
    if (days > 0)
        snprintf(day_text, sizeof(day_text), "%.0f-", days);
    add(writer, REQUEST_TIME, "--time=%s%02.0f:%02.0f:00", day_text, floor(fmod(minutes, 1440) / 60),
        fmod(minutes, 60));
    const struct slurm_job *job = writer->job;
    if (job->answer->time_min_seconds > seconds || (has_short_answer(job) && seconds < job->time_limit))
        replace(writer, "--time-min");
}

static void write_place(struct option_writer *writer, const struct slurm_wanted *wanted)
{
    const struct slurm_job *job = writer->job;
    const char *excluded = job->answer->excluded_hosts;
    struct slurm_part *place = &writer->plan->of[REQUEST_PLACE];
    place->is_changed = wanted->whole_nodes || wanted->without_node;
    if (wanted->whole_nodes) {
        add(writer, REQUEST_PLACE, "--exclusive");
        if (job->answer->oversubscribes != ANSWER_NO)
            replace(writer, "--oversubscribe");
    }
    if (!wanted->without_node)
        return;
    /* sbatch keeps only the last --exclude. */
    bool is_repeated = is_plain(excluded, WORD_LETTERS "[],");
    add(writer, REQUEST_PLACE, "--exclude=%s%s%s", is_repeated ? excluded : "", is_repeated ? "," : "",
        is_plain(wanted->without_node, WORD_LETTERS) ? wanted->without_node : "NODE");
    if (excluded && !is_repeated)
        text_copy(place->note, sizeof(place->note), "Keep the nodes that the request already excludes.");
    if (may_require_hosts(job) && !isnan(job->nodes)) {
        add(writer, REQUEST_PLACE, "--nodes=%.0f", writer->plan->of[REQUEST_NODES].amount);
        replace(writer, "--nodelist");
    }
}

struct slurm_plan slurm_plan_options(const struct slurm_job *job, const struct slurm_wanted *wanted)
{
    struct slurm_plan plan = slurm_plan_amounts(job, wanted);
    struct option_writer writer = {&plan, job};
    if (is_plain(job->gpu_type, WORD_LETTERS))
        snprintf(writer.gpu_type, sizeof(writer.gpu_type), "%.128s:", job->gpu_type);
    write_nodes(&writer);
    write_cpus(&writer);
    write_memory(&writer);
    write_gpus(&writer);
    write_tasks(&writer);
    write_tres_per_task(&writer);
    write_time(&writer);
    write_place(&writer, wanted);
    return plan;
}
