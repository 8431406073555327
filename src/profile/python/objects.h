/* Reads the strings and bytes that a code object refers to. The caller frees each result. */
#pragma once

#include "profile/python/runtime.h"

/* Gives the start of a long string as UTF-8, or NULL if no string is there. */
char *python_read_string(const struct python_runtime *runtime, uint64_t address);
/* Gives NULL if no bytes object of at most `most` bytes is there. */
uint8_t *python_read_bytes(const struct python_runtime *runtime, uint64_t address, size_t most, size_t *size);
