/* A spool is a nameless local file that takes a recording whose folder is on NFS. Writing to it and closing it never
 * wait for the server, and the job can delete the folder without meeting a file that is open. */
#pragma once

#include <stdbool.h>

/* Returns a new spool, open for reading and appending, or -1. */
int spool_open(void);
/* This is for a temporary folder that has filled up. The descriptor keeps its number. */
bool spool_move_to_memory(int spool);
/* Returns whether spools lie in the temporary folder, which is then known to be local. Otherwise they are in memory. */
bool spool_is_in_temporary_folder(void);
