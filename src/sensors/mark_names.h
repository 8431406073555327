/* Turns a name in a job's table into the entity of a series or the id of a record. */
#pragma once

#include "sensors/sensor.h"

/* Gives "RANK/NAME", with at most `most` bytes of the name. The caller frees it. */
char *mark_entity(const char *name, size_t most, uint64_t key, const struct sensing *sensing);
