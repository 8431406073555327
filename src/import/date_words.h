/* The names of months and weekdays, as `date` writes them in the commonest languages. */
#pragma once

/*
 * Gives the English abbreviation of the month that `*text` starts with, and moves past the word. Returns NULL if there
 * is none.
 */
const char *date_take_month(const char **text);
/* Returns what follows the weekday that `text` starts with and the marks after it, or else `text`. */
const char *date_after_weekday(const char *text);
