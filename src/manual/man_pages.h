/* The man pages, which are made from the tables of commands and settings. */
#pragma once

/* Writes into man1 and man5 under `folder`, and exits the program if it cannot. */
void man_pages_write(const char *folder);
