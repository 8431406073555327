/* The words of one run's report, as plain data. The writers of text, Markdown and HTML only lay them out and escape
 * them. tiles.h, details.h and reasons.h have the parts that only a whole page has room for. */
#pragma once

#include "report/view/findings.h"
#include "report/view/headlines/headlines.h"
#include "report/view/slurm.h"

/* Each of a thousand nodes may have its own warning. */
#define MAX_WARNINGS_IN_FULL_REPORT 12

struct state_badge {
    const char *text; /* It is NULL for a run that ended well. */
    enum severity severity;
};

/* It borrows from its summary. A buffer is empty where there is nothing to say. */
struct summary_view {
    struct buffer outcome;
    struct state_badge badge;
    struct buffer place_and_time;
    struct buffer command; /* A shell would read it back as the same words. */
    const char *verdict;   /* It may be NULL. */
    bool is_running;       /* The verdict then holds only so far. */
    struct buffer last_seen;
    bool has_failed;
    bool findings_come_last; /* The job failed, and they are all about tuning. */
    struct headlines headlines, profile_lines;
    const struct name_list *warnings;
    struct buffer shown_round;
    ARRAY(struct finding_view) findings;
    const char *slurm_job_id;
    struct slurm_uses slurm_uses;
    struct buffer slurm_script;
};

void summary_view_make(struct summary_view *view, const struct summary *summary);
void summary_view_free(struct summary_view *view);
