/* The flags of the commands that read other tools' logs and files. */
#pragma once

#include "command/command.h"
#include "import/import.h"

#define LOG_FLAGS                                                                                 \
    {"columns", 0, "NAME,...", "the columns of a log without a header, as given to --query-gpu"}, \
        {"interval", 0, "SECONDS", "the time between the samples of a log without times"},        \
        {"gpus", 0, "COUNT", "how many GPUs take turns in a log whose rows do not name them"},    \
        {"encoding", 0, "NAME", "the encoding of a file that is not UTF-8 and has no byte-order mark"}

/* The caller reports a failure as wrong usage. */
int log_flags_read(const struct invocation *invocation, struct import_options *options, struct error *err);
/* Chooses the run to take from one of perun's files. NULL chooses its latest. */
int run_id_choose(struct settings *settings, const char *id, struct error *err);
