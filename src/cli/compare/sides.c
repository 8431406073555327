#include "cli/compare/sides.h"

#include "base/text.h"
#include "cli/compare/job_runs.h"
#include "cli/input/input.h"
#include "cli/input/readers.h"
#include "cli/log_flags.h"

int sides_refuse_count(const struct invocation *invocation, struct error *err)
{
    return error_set(err, "compare takes two runs, the baseline first, or a job's name, but got %zu",
                     invocation->operand_count);
}

static int read_input(struct input *input, struct invocation *invocation, const struct side_request *request,
                      size_t side, const char *run_id, struct error *err)
{
    *input = (struct input){0};
    if (run_id_choose(&invocation->settings, run_id, err) < 0)
        return -1;
    return input_read_with(input, &request->sources[side], 1, &invocation->settings, &request->log_options, err);
}

static void take_summary(struct sides *sides, size_t side, struct input *input)
{
    sides->summaries[side] = input->summary;
    input->summary = NULL;
}

static void take_side(struct sides *sides, size_t side, struct input *input, const struct side_request *request)
{
    take_summary(sides, side, input);
    sides->folders[side] = text_duplicate(input->run.folder);
    if (!request->needs_runs || !input->run.nodes.count)
        return;
    sides->runs[side] = xmemdup(&input->run, sizeof(input->run));
    run_init(&input->run);
}

/* A single id is for whichever source has such a run. If it is not this one's, the error says why. */
static int read_side(struct sides *sides, struct invocation *invocation, const struct side_request *request,
                     size_t side, struct error *err)
{
    const char *id = request->run_ids[side];
    bool needs_id = id && (request->run_id_count == 2 || reader_of_whole_runs(request->sources[side]));
    struct input input;
    int status = read_input(&input, invocation, request, side, needs_id ? id : NULL, err);
    size_t runs = status == 0 ? input.results.runs.count : 0;
    const struct codecarbon_run *run = id && !needs_id && runs ? codecarbon_choose(&input.results, id, err) : NULL;
    if (run)
        input_choose(&input, run, &invocation->settings);
    sides->chosen_by_id += needs_id || run;
    const char *wanted = needs_id || run ? id : NULL;
    if (runs)
        status = codecarbon_check_choice(&input.results, codecarbon_choose(&input.results, wanted, err), wanted, err);
    if (runs > 1 && !needs_id && !run)
        *ARRAY_PUSH(sides->notes) =
            xformat("%c is the latest of the %zu runs in its file; --run-id chooses another.", side_letter(side), runs);
    take_side(sides, side, &input, request);
    input_free(&input);
    return status;
}

static int read_two_sources(struct sides *sides, struct invocation *invocation, const struct side_request *request,
                            struct error *err)
{
    input_refuse_run_id(err);
    if (read_side(sides, invocation, request, 0, err) < 0 || read_side(sides, invocation, request, 1, err) < 0)
        return -1;
    return request->run_id_count && !sides->chosen_by_id ? -1 : 0;
}

/* Two ids name A and B. One names A, and B is the latest run. Otherwise A is the run before the latest. */
static int choose_both(struct sides *sides, struct input *input, const struct invocation *invocation,
                       const struct side_request *request, struct error *err)
{
    const struct codecarbon_results *results = &input->results;
    size_t runs = results->runs.count;
    sides->lacks_a_run = !runs;
    if (!runs)
        return sides_refuse_count(invocation, err);
    if (runs == 1)
        return error_set(err, "%s holds only one %srun; name another source to compare it with", request->sources[0],
                         results->losses.count ? "whole " : "");
    const char *ids[2] = {request->run_ids[0], request->run_id_count == 2 ? request->run_ids[1] : NULL};
    const struct codecarbon_run *chosen[2];
    for (size_t side = 0; side < COUNT_OF(chosen); side++)
        if (!(chosen[side] = codecarbon_choose(results, ids[side], err)))
            return -1;
    if (chosen[0] == chosen[1] && ids[1])
        return error_set(err, "'%s' and '%s' name the same run", ids[0], ids[1]);
    if (chosen[0] == chosen[1]) {
        chosen[0]--;
        ids[0] = NULL;
    }
    for (size_t side = 0; side < COUNT_OF(chosen); side++) {
        if (codecarbon_check_choice(results, chosen[side], ids[side], err) < 0)
            return -1;
        input_choose(input, chosen[side], &invocation->settings);
        take_summary(sides, side, input);
    }
    if (runs > 2 && !ids[1])
        *ARRAY_PUSH(sides->notes) = xformat("%s of the file's %zu runs; --run-id, given twice, chooses both.",
                                            ids[0] ? "B is the latest" : "These are the last two", runs);
    return 0;
}

/* Returns 1 if the only source is no job and no folder. */
static int read_runs_of_job(struct sides *sides, struct invocation *invocation, const struct side_request *request,
                            struct error *err)
{
    struct job_runs job;
    enum job_runs_status found = job_runs_choose(&job, &sides->choice, request->sources[0], &invocation->settings, err);
    if (found == JOB_RUNS_NO_JOB)
        return 1;
    sides->lacks_a_run = found == JOB_RUNS_LONE_RUN;
    if (found != JOB_RUNS_CHOSEN)
        return -1;
    struct side_request chosen = *request;
    for (enum side side = 0; side < SIDE_NONE; side++) {
        chosen.sources[side] = job.folders[side];
        text_set(&sides->names[side], job.names[side]);
    }
    int status = read_two_sources(sides, invocation, &chosen, err);
    job_runs_free(&job);
    return status;
}

int sides_read(struct sides *sides, struct invocation *invocation, const struct side_request *request,
               struct error *err)
{
    *sides = (struct sides){.names = {xstrdup(request->sources[0]), xstrdup(request->sources[1])}};
    compared_choice_init(&sides->choice);
    int status = invocation->operand_count == 1 ? read_runs_of_job(sides, invocation, request, err) : 1;
    if (status <= 0)
        return status;
    if (invocation->operand_count == 2 || (request->run_id_count == 2 && reader_of_whole_runs(request->sources[0])))
        return read_two_sources(sides, invocation, request, err);
    struct input input;
    status = read_input(&input, invocation, request, 0, NULL, err);
    if (status == 0)
        status = choose_both(sides, &input, invocation, request, err);
    input_free(&input);
    return status;
}

void sides_free(struct sides *sides)
{
    for (enum side side = 0; side < SIDE_NONE; side++) {
        summary_delete(sides->summaries[side]);
        if (sides->runs[side])
            run_free(sides->runs[side]);
        free(sides->runs[side]);
        free(sides->names[side]);
        free(sides->folders[side]);
    }
    compared_choice_free(&sides->choice);
    name_list_free(&sides->notes);
}
