#include "sensors/slurm/script.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define SCRIPT_HEAD_BYTES 16384
#define DEFAULT_LEAD_SECONDS 60

static const char *const options[] = {"--cpus-per-task", "--gpus-per-task", "--tres-per-task", "--gpus-per-node"};

struct script_options {
    unsigned options;    /* Each row of `options` has a bit. */
    double lead_seconds; /* This is the longest lead of any --signal, or NAN. */
};

/* The value has the form "B:USR1@300", of which only the signal is needed. */
static void note_signal(struct script_options *written, const char *value)
{
    const char *at = strchr(value, '@');
    uint64_t seconds = DEFAULT_LEAD_SECONDS;
    if (!at || (at++, scan_u64(&at, &seconds) && seconds <= UINT16_MAX))
        written->lead_seconds = fmax(written->lead_seconds, (double)seconds);
}

/* Notes the options that the line has before any comment. */
static void read_line(struct script_options *written, const char *line)
{
    for (char word[64]; line && scan_word(&line, word, sizeof(word)) && *word != '#';) {
        if (text_starts_with(word, "--signal=") ||
            (text_equal(word, "--signal") && scan_word(&line, word, sizeof(word))))
            note_signal(written, word);
        word[strcspn(word, "=")] = '\0';
        bool is_short_form = text_starts_with(word, "-c") && !word[2 + strspn(word + 2, "0123456789")];
        for (size_t i = 0; i < COUNT_OF(options); i++)
            if (text_equal(is_short_form ? "--cpus-per-task" : word, options[i]))
                written->options |= 1U << i;
    }
}

static void read_script(struct script_options *written, const char *command)
{
    char path[PATH_MAX], head[SCRIPT_HEAD_BYTES];
    if (!command || !scan_word(&command, path, sizeof(path)) || !file_is_regular(path) ||
        !file_read_short(path, head, sizeof(head)))
        return;
    /* sbatch stops at the first line that is neither empty nor a comment. */
    for (const char *line = head; line && strchr("#\n", line[strspn(line, " \t")]); line = scan_next_line(line))
        if (text_starts_with(line, "#SBATCH"))
            read_line(written, line + strlen("#SBATCH"));
}

void slurm_read_script(const char *answer, struct slurm_record *record)
{
    struct script_options written = {.lead_seconds = NAN};
    const char *signal = environment_text("SBATCH_SIGNAL");
    if (signal)
        note_signal(&written, signal);
    read_line(&written, scan_after_key(answer, "   SubmitLine="));
    read_script(&written, scan_after_key(answer, "   Command="));
    record->signal_lead_seconds = written.lead_seconds;
    if (!record->tres.per_task && !record->tres.per_node)
        return;
    ARRAY_RESERVE(record->written_options, COUNT_OF(options));
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (written.options & 1U << i)
            name_list_add(&record->written_options, options[i]);
}
