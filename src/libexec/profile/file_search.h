/* Finds the very file that a process has mapped, and the file that has its debug information. */
#pragma once

#include "libexec/profile/elf_file.h"
#include "profile/address_space.h"

/* Returns the path that the file has or had, without the kernel's mark for a deleted one. The caller frees it. */
char *mapping_file_path(const struct mapping *mapping);
/* Finds what to add to an address of the file to get the address in the process. */
bool mapping_find_bias(const struct mapping *mapping, const struct elf_file *file, uint64_t *bias);

/* Returns NULL if the file is out of reach. `mapping` must be a copy, since this may read the mappings again. */
struct elf_file *open_mapped_file(struct address_space *space, const struct mapping *mapping);
/* Looks for a separate file by build ID and by debug link, among the files that the process sees. */
struct elf_file *open_debug_file(pid_t pid, const char *path, const struct elf_file *file);
