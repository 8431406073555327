/* Turns a symbol into the short name that its programmer knows. */
#pragma once

#include "model/choices.h"

/* The caller frees the name. `language` is set only where the symbol shows it. */
char *demangle(const char *symbol, enum code_language *language);
