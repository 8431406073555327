/* Matches lists of names, for the tables that say what a frame is. */
#pragma once

#include <stdbool.h>

/* `patterns` are separated by '|'. In each, '*' stands for any text, slashes included. */
bool matches_any(const char *text, const char *patterns);
