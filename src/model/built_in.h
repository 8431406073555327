/* A C function that Python code has called is a Python frame without a line. Its file is "<built-in MODULE>", or
 * "<built-in>" if the module is not known. */
#pragma once

#include "base/text.h"

#define BUILT_IN_FILE_START "<built-in"
/* This module has what needs no import. */
#define BUILTINS_MODULE "builtins"

static inline bool file_is_built_in(const char *file)
{
    return text_starts_with(file, BUILT_IN_FILE_START);
}
