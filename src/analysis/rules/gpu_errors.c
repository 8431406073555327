/* Errors that a GPU reported while the job ran. */
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_vendor.h"
#include "analysis/rules/xids.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define MAX_XIDS_NAMED 3

struct errors {
    struct buffer words;
    double xids;
    double first_seconds;
    enum xid_kind worst;
};

static void add_xids(struct errors *errors, const struct node *node, const char *uuid)
{
    int kinds = 0;
    ARRAY_EACH (xid, node->records.of.xid) {
        if (!text_equal(text_or(xid->gpu, ""), uuid))
            continue;
        int number = integer_or(xid->xid, 0);
        struct xid_meaning meaning = xid_meaning(number);
        errors->xids += integer_or(integer_of(xid->count), 1);
        errors->first_seconds = fmin(errors->first_seconds, xid->monotonic - node->origin);
        errors->worst = meaning.kind > errors->worst ? meaning.kind : errors->worst;
        if (kinds++ >= MAX_XIDS_NAMED)
            continue;
        buffer_printf(&errors->words, "%sXID %d", errors->words.size ? ", " : "", number);
        if (meaning.words)
            buffer_printf(&errors->words, " (%s)", meaning.words);
    }
}

static void add_ecc(struct errors *errors, double count, const char *kind)
{
    if (count > 0)
        buffer_printf(&errors->words, "%s%.0f %s memory error%s", errors->words.size ? ", " : "", count, kind,
                      PLURAL(count));
}

static void advise(struct finding *finding, const struct node_evidence *seen, const char *uuid, enum xid_kind worst)
{
    struct gpu_command show = gpu_command("nvidia-smi -i # -q -d ECC,ROW_REMAPPER", seen->node, uuid);
    const char *avoid = seen->under_slurm ? "avoid the node with " : "use another GPU";
    const char *option =
        seen->under_slurm && worst >= XID_NEEDS_RESET ? finding_avoid_host(finding, seen->node->host) : "";
    switch (worst) {
    case XID_HARMLESS:
        finding_advise(finding, "The results are unharmed. If it keeps happening, have the GPU checked (%s).",
                       show.text);
        break;
    case XID_OF_PROGRAM:
        finding_advise(finding, "That is usually a fault of a program on the GPU. If it was this job, "
                                "compute-sanitizer or CUDA_LAUNCH_BLOCKING=1 shows where.");
        break;
    case XID_UNLISTED:
        finding_advise(finding, "Look the number up in NVIDIA's Xid catalogue. The kernel's log has the details.");
        break;
    case XID_STOPS_WORK:
        finding_advise(finding,
                       "That stops the program whose work it hit, so run it again from its last checkpoint. If it "
                       "happens again, have the GPU checked (%s, and the kernel's log).",
                       show.text);
        break;
    case XID_NEEDS_RESET:
        finding_advise(finding,
                       "The GPU needs a reset, which an administrator does with %s. If it happens again, the card or "
                       "its driver is at fault. Until then, %s%s.",
                       gpu_command("nvidia-smi -i # --gpu-reset", seen->node, uuid).text, avoid, option);
        break;
    case XID_SPOILS_RESULTS:
        finding_advise(finding,
                       "Distrust what the job computed since then, and have the GPU checked (%s, and the kernel's "
                       "log). Until then, %s%s.",
                       show.text, avoid, option);
        break;
    }
}

void find_gpu_errors(struct node_evidence *seen, const struct gpu_record *gpu)
{
    const char *uuid = gpu->id;
    int index = integer_or(gpu->index, 0);
    const struct node *node = seen->node;
    double corrected = series_total(node_series(node, METRIC_GPU_CORRECTED_ERRORS, uuid));
    double uncorrected = series_total(node_series(node, METRIC_GPU_UNCORRECTED_ERRORS, uuid));
    struct errors errors = {.first_seconds = NAN, .worst = uncorrected > 0 ? XID_SPOILS_RESULTS : XID_HARMLESS};
    add_xids(&errors, node, uuid);
    add_ecc(&errors, uncorrected, "uncorrected");
    add_ecc(&errors, corrected, "corrected");
    if (!errors.words.size)
        return;
    struct finding *finding =
        finding_add(seen, "GPU %d reported %.*s.", index, TEXT_AT_MOST(340, buffer_text(&errors.words)));
    buffer_free(&errors.words);
    finding->priority = errors.worst > XID_OF_PROGRAM ? 1 : errors.worst == XID_OF_PROGRAM ? 0.9 : 0.01;
    finding->severity = errors.worst == XID_HARMLESS ? SEVERITY_INFO : SEVERITY_WARNING;
    /* An event is seen at the sample after it. */
    finding->from = fmin(fmax(errors.first_seconds - node->interval, 0), fmax(node->seconds - node->interval, 0));
    finding->evidence.gpu_index = index;
    finding->evidence.xid_errors = errors.xids > 0 ? errors.xids : NAN;
    finding->evidence.uncorrected_errors = uncorrected;
    finding->evidence.corrected_errors = corrected;
    advise(finding, seen, uuid, errors.worst);
}
