/* A finding in words. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/summary.h"

struct evidence_item {
    const char *label;
    struct buffer text;
};

struct code_item {
    struct buffer name;
    struct buffer source;  /* It reads like "/home/me/train.py:41". */
    struct quantity share; /* It is of the finding's span. */
};

/* It borrows from its summary. A buffer is empty where there is nothing to say. */
struct finding_view {
    size_t index; /* This is its place among the summary's findings. */
    const char *id, *statement;
    const char *advice;     /* It is NULL if there is none. */
    enum severity severity; /* An unknown one is shown as info. */
    bool is_note;           /* Its severity is known to be info. */
    bool is_explained;      /* It only repeats an earlier one, so a short report leaves it out. */
    double start_seconds, end_seconds;
    struct buffer span;       /* It reads like "4.2 s to 1m 10s". */
    struct buffer hosts;      /* Only a run of several nodes names them. */
    struct buffer gain;       /* It reads like "Saves at most 12 s, 3.4 Wh and 0.02 EUR". */
    struct buffer brief_gain; /* It has only the time, and the cost if that has a currency. */
    struct buffer wait;       /* It reads like "a lock (/tmp/db.lock)". */
    ARRAY(struct code_item) code;
    ARRAY(struct evidence_item) evidence;
};

/* The finding is one of the summary's. */
void finding_view_make(struct finding_view *view, const struct summary *summary, const struct summary_finding *finding);
void finding_view_free(struct finding_view *view);
