/* The ncurses of the portable packages knows neither this machine's terminfo folders nor their layout. */
#pragma once

#include <stdbool.h>

/* Finds the description of $TERM, and puts all of it into $TERMINFO, where ncurses takes it from. */
bool terminfo_export(void);
