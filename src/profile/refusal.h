/* Why the profile cannot read a process, and what would allow it. */
#pragma once

#include "base/process.h"
#include "model/choices.h"
#include "profile/yama.h"

enum refusal_cause {
    REFUSAL_NONE,
    REFUSAL_YAMA_ANCESTORS_ONLY,
    REFUSAL_YAMA_ADMINISTRATORS_ONLY,
    REFUSAL_YAMA_NOBODY,
    REFUSAL_NO_RELAY,
    REFUSAL_SETUID,
    REFUSAL_OTHER_USER,
    REFUSAL_NOT_DUMPABLE,
    REFUSAL_SECURITY_POLICY,
    REFUSAL_NO_DESCRIPTORS,
    /* With these, the process cannot be seen at all. */
    REFUSAL_HIDEPID,
    REFUSAL_OTHER_NAMESPACE,
    REFUSAL_FOREIGN_PROCFS,
};

struct refusal {
    enum refusal_cause cause;
    char program[PROCESS_NAME_SIZE];
};

/* Returns the cause for which Yama refuses a process that has not allowed this one to read it. */
enum refusal_cause refusal_by_yama(enum yama_limit limit);
/* Finds out why a file of that thread was refused. `otherwise` is the cause if the process's own state gives none. The
 * cause is REFUSAL_NONE for a thread that is ending. */
struct refusal refusal_diagnose(pid_t pid, pid_t tid, enum refusal_cause otherwise);
/* Returns the reason, as layers_note_problem takes it. The caller frees it. */
char *refusal_reason(const struct refusal *refusal, enum profile_layer layer);
const char *refusal_fix(const struct refusal *refusal);
