/*
 * The cleanup before Ctrl-C, SIGTERM or SIGHUP ends the program. Both functions keep their argument until they get
 * NULL.
 */
#pragma once

/* The text is printed on stderr as it is. */
void interruption_prints(const char *text);
/* The paths are files and empty folders, in a list that ends with NULL. */
void interruption_removes(const char *const *paths);
