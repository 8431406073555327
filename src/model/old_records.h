/* OLD: this file goes when the last user of JSON records is ported. */
#pragma once

#include <jansson.h>

#define RECORD_RUN "run"
#define RECORD_HOST "host"
#define RECORD_RECORDER "recorder"
#define RECORD_ALLOCATION "allocation"
#define RECORD_START "start"
#define RECORD_END "end"
#define RECORD_LOST "lost"
#define RECORD_REMAINDER "remainder"
#define RECORD_OOM_KILL "oom_kill"
#define RECORD_ELSEWHERE "elsewhere"
#define RECORD_CALLS "calls"
#define RECORD_REGION "region"
#define RECORD_COUNT "count"
#define RECORD_GPU "gpu"
#define RECORD_GPU_PROCESSES "gpu_processes" /* Only in a live view, never in a recording. */
#define RECORD_XID "xid"
#define RECORD_DRIVER "driver"
#define RECORD_INTERFACE "interface"
#define RECORD_SENSOR "sensor"
#define RECORD_METER "meter"
#define RECORD_SLURM "slurm"
#define RECORD_ESTIMATE "estimate"
#define RECORD_TROUBLE "trouble"
#define RECORD_CLOSE "close"

json_t *record_new(const char *kind, const char *id);

/* `set` is an object of kinds, each an object of ids. Keeps a reference to `record`; ignores a malformed one. */
void records_put(json_t *set, json_t *record);
/* Puts a new, empty record in the set, and lends it for filling. */
json_t *records_add(json_t *set, const char *kind, const char *id);
json_t *records_get(const json_t *set, const char *kind, const char *id);
/* All of one kind, keyed by id, or NULL. */
json_t *records_of(const json_t *set, const char *kind);
/* The first of one kind, or NULL. */
json_t *records_first(const json_t *set, const char *kind);
/* A copy without the kind and id, or an empty object if `record` is NULL. */
json_t *record_fields(const json_t *record);

struct records;
struct node;
struct settings;
/* BRIDGE */
json_t *old_settings_json(const struct settings *settings, int id);
/* BRIDGE. Adds every JSON record to the typed ones. */
void bridge_records_from_json(struct records *to, const json_t *set);
/* BRIDGE. Adds every typed record to the JSON set. */
void bridge_records_to_json(json_t *set, const struct records *from);
/* BRIDGE. Each reader calls it when a node's records are complete. It fills each form of them from the other. */
void bridge_node(struct node *node);
