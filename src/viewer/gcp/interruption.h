/* What happens before Ctrl-C, SIGTERM or SIGHUP ends the program. Both keep their argument until they get NULL. */
#pragma once

/* Printed on stderr as it is. */
void interruption_prints(const char *text);
/* Files and empty folders, in a list that ends with NULL. */
void interruption_removes(const char *const *paths);
