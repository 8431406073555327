/* A node's facts that are no time series. records.def has their structs.
 * A set keeps the latest record of each kind and id, so that writing one again is harmless. */
#pragma once

#include "base/text_index.h"
#include "model/choices.h"
#include "model/recorded_settings.h"
#include "model/usage.h"

#define FIELDS "model/records.def"
#include "model/declare.h"

#define RECORD_KINDS (sizeof(struct record_lists) / sizeof(struct list))

/* It is empty when zeroed. To walk one kind in the order in which its ids came: ARRAY_EACH (gpu, records->of.gpu). */
struct records {
    struct record_lists of;
    struct text_index places[RECORD_KINDS];
};

#define RECORD_KIND(kind) (&record_lists_type()->fields[offsetof(struct record_lists, kind) / sizeof(struct list)])
#define RECORD_STRUCT(kind) __typeof__(*((struct record_lists *)NULL)->kind.items)

/* These three never give NULL, even for a NULL id. A record that is missing has `exists` false, and every field
 * unknown. */
#define RECORD_GET(records, kind, id) ((const RECORD_STRUCT(kind) *)records_find(records, RECORD_KIND(kind), id))
/* A kind that has no ids is under "". */
#define RECORD_ONLY(records, kind) RECORD_GET(records, kind, "")
#define RECORD_FIRST(records, kind) ((const RECORD_STRUCT(kind) *)records_find_first(records, RECORD_KIND(kind)))
/* Gives a new record to fill, in place of any with that id. It moves the others of its kind. */
#define RECORD_PUT(records, kind, id) ((RECORD_STRUCT(kind) *)records_place(records, RECORD_KIND(kind), id, true))
/* Does the same, but keeps the record that is there. */
#define RECORD_EDIT(records, kind, id) ((RECORD_STRUCT(kind) *)records_place(records, RECORD_KIND(kind), id, false))
/* Removes the record if it is there. It moves the later ones of its kind. */
#define RECORD_REMOVE(records, kind, id) records_remove(records, RECORD_KIND(kind), id)

const void *records_find(const struct records *records, const struct field *kind, const char *id);
const void *records_find_first(const struct records *records, const struct field *kind);
void *records_place(struct records *records, const struct field *kind, const char *id, bool replaces);
void records_remove(struct records *records, const struct field *kind, const char *id);
void records_remove_all(struct records *records, const struct field *kind);
const struct list *records_list(const struct records *records, const struct field *kind);
const char *record_id(const struct field *kind, const void *record);
/* Puts a copy of the record under its id. */
void records_copy_in(struct records *records, const struct field *kind, const void *record);
/* Copies every record of `more`. */
void records_merge(struct records *records, const struct records *more);
/* Rounds the numbers as a recording would. A reader of another program's files calls it last. */
void records_round(struct records *records);
/* Leaves the set empty, and fit for use. */
void records_free(struct records *records);

/* These are the ids of the slurm records. */
#define SLURM_AT_START "start"
#define SLURM_AFTER_SIGNAL "signal"
#define SLURM_LIMITS "limits"

/* This is the id of the elsewhere record about a launcher that the job's script calls. */
#define ELSEWHERE_BY_SCRIPT "script"

/* The neighbour record with this id says for how long the CPUs' other users were watched. */
#define NEIGHBOURS_OF_CPUS "cpus"

/* These sources of trouble are no sensors. */
#define TROUBLE_RECORDER "recorder"
#define TROUBLE_STORE "store"
/* This is an entity of the sensor "marks". */
#define TROUBLE_LATE_MARKS "late"
