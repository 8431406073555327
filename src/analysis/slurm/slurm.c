#include "analysis/slurm/slurm.h"

#include "analysis/slurm/advice.h"
#include "analysis/slurm/end.h"
#include "analysis/slurm/use.h"

void slurm_put(struct summary *summary, const struct run *run)
{
    struct slurm_job job;
    if (!slurm_read_job(&job, summary, run))
        return;
    struct summary_slurm *slurm = &summary->slurm;
    slurm->exists = true;
    bool was_cut_short = slurm_put_end(&slurm->end, &job, run);
    slurm_put_request(&slurm->requested, &job);
    slurm_put_use(&slurm->used, &job);
    /* The advice must follow from the figures that the summary shows. */
    object_round(summary_slurm_type(), slurm);
    slurm_put_advice(slurm, &job, was_cut_short);
}
