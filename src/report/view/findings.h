/* A finding in words. */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

struct evidence_item {
    const char *label;
    struct buffer text;
};

/* It borrows from its summary. A buffer is empty where there is nothing to say. */
struct finding_view {
    const char *id, *statement;
    const char *advice;     /* It may be NULL. */
    enum severity severity; /* An unknown one is shown as info. */
    bool is_note;           /* Its severity is known to be info. */
    double start_seconds, end_seconds;
    struct buffer span;       /* It reads like "4.2 s to 1m 10s". */
    struct buffer hosts;      /* Only a run of several nodes names them. */
    struct buffer gain;       /* It reads like "12 s, 3.4 Wh and 0.02 EUR". */
    struct buffer brief_gain; /* It has only the time, and the cost if that has a currency. */
    ARRAY(struct evidence_item) evidence;
};

void finding_view_make(struct finding_view *view, const struct summary *summary, const struct summary_finding *finding);
void finding_view_free(struct finding_view *view);
