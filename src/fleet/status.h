/* A machine's status. status.def has its structs. */
#pragma once

#include "base/buffer.h"

#define FIELDS "fleet/status.def"
#include "model/declare.h"

#define STATUS_SCHEMA 1

/* A GPU that names no state counts as ok. */
enum gpu_state status_gpu_state(const struct status_gpu *gpu);
/* Says whether the GPU has fresh readings. */
bool status_gpu_is_read(const struct status_gpu *gpu);
/* Gives 0 where the index is unknown. */
int status_gpu_index(const struct status_gpu *gpu);
/* Orders GPUs by vendor and index. NVIDIA's come first, so that their places are their indexes. */
int gpu_compare(const char *vendor, int index, const char *other_vendor, int other_index);

/* Returns the GPU at the far end of the links, or NULL. */
const struct status_gpu *status_find_peer(const struct machine_status *status, const struct status_peer *peer);
/* Appends a GPU's peers by their indexes or else their kinds, as in "1,2" or "switch". */
void status_append_peers(struct buffer *out, const struct machine_status *status, const struct status_gpu *gpu);

/* Only a temperature or an age can be below zero. `field` may be NULL. */
bool status_field_may_be_negative(const struct field *field);
/* Makes the other negative numbers unknown, since a negative use would make a card larger than it is. */
void status_forget_impossible(struct machine_status *status);
