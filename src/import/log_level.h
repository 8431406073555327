/* The level and names that a logging library writes before a message. */
#pragma once

/* Returns what follows a level such as " - INFO - ", "[INFO] " or "INFO:root:" and the logger's names around it.
 * Without a level it returns `text`. */
const char *log_after_level(const char *text);
