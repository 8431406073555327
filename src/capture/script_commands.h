/* Finds the commands in a shell script, without running or expanding anything. */
#pragma once

/* Returns the script's simple commands, one a line, for command_split_next. Those inside $(...) and backquotes come
 * before the command that holds them. Comments and here-documents are left out. The caller frees the text. */
char *script_commands(const char *script);
