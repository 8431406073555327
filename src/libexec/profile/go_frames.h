/* Gives a Go function's rules and lines, in the forms that other code gets from DWARF. */
#pragma once

#include "libexec/profile/function_lines.h"
#include "libexec/profile/go_table.h"
#include "libexec/profile/unwind_rule.h"

/* The rule's range always has the address. */
struct unwind_rule go_rule_read(struct go_function function, uint64_t address);
/* The lines stay empty if they are too many, or do not fit together. */
struct function_lines go_lines_read(struct go_function function, struct name_table *names);
