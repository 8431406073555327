/* Yama, the security module that limits who may read another process's memory and system calls. */
#pragma once

/* These are the values of kernel.yama.ptrace_scope. */
enum yama_limit {
    YAMA_NO_LIMIT,
    YAMA_ANCESTORS_ONLY,
    YAMA_ADMINISTRATORS_ONLY,
    YAMA_NOBODY,
};

/* Returns the limit that holds for this process, which CAP_SYS_PTRACE may lift. Unlike a trial, it leaves no line in
 * the kernel's log. */
enum yama_limit yama_limit(const char *procfs);
