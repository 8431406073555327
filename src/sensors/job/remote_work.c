/* Notices a process of the job that starts work elsewhere, such as ssh in a script. */
#include "base/command_line.h"
#include "base/text.h"
#include "model/remote_launchers.h"
#include "sensors/job/process.h"

#include <string.h>

#define LONGEST_COMMAND_BYTES (4U << 20)
/* A launcher that is a script comes after its interpreter, and that interpreter's option. */
#define MAX_WORDS_BEFORE_PROGRAM 2

static char *reason_in(char *const *words, const char *program)
{
    for (size_t i = 0, launched; words[i] && i <= MAX_WORDS_BEFORE_PROGRAM; i++) {
        if (!text_equal(text_basename(words[i]), program))
            continue;
        const struct remote_launcher *launcher = remote_launcher_of(words + i, &launched);
        /* To reach other hosts, mpirun starts ssh or srun, which is noticed in its turn. */
        return launcher && !launcher->is_mpi ? remote_launcher_reason(launcher, program) : NULL;
    }
    return NULL;
}

char *job_process_remote_work(const struct job_process *process)
{
    if (!remote_launcher_is_named(process->stat.name))
        return NULL;
    struct buffer text = {0};
    command_line_read(process->live_thread, LONGEST_COMMAND_BYTES, &text);
    char **words = command_line_split(&text), *reason = reason_in(words, process->stat.name);
    free((void *)words);
    buffer_free(&text);
    return reason;
}
