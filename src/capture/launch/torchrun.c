#include "capture/launch/torchrun.h"

#include "base/environment.h"
#include "base/scan.h"
#include "base/text.h"
#include "capture/command_words.h"
#include "capture/metadata.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SWITCHES                                                                                   \
    " --standalone -m --module --no-python --no_python --run-path --run_path --use-env --use_env " \
    "--virtual-local-rank "

/* Returns NULL if the command runs another program. */
static char *const *options_of(char *const *command)
{
    command += command_skip_wrappers(command);
    if (text_equal(text_basename(command[0]), "torchrun"))
        return command + 1;
    for (size_t i = 1; text_starts_with(text_basename(command[0]), "python") && command[i] && command[i][0] == '-'; i++)
        if (text_equal(command[i], "-m") && command[i + 1])
            return word_is_in(command[i + 1], " torch.distributed.run torch.distributed.launch ") ? command + i + 2
                                                                                                  : NULL;
    return NULL;
}

/* `name` is spelt as in the variable PET_NAME, which stands in where the option is not given. */
static const char *option(char *const *words, const char *name)
{
    char variable[64];
    snprintf(variable, sizeof(variable), "PET_%s", name);
    const char *value = environment_text(variable);
    for (; *words && (*words)[0] == '-'; words++) {
        const char *word = *words + strspn(*words, "-"), *equals = strchr(word, '='), *wanted = name;
        while (*wanted && (*word == '-' ? '_' : toupper((unsigned char)*word)) == *wanted)
            word++, wanted++;
        if (!equals && !word_is_in(*words, SWITCHES) && words[1])
            words++;
        if (!*wanted && (!*word || word == equals))
            value = equals ? equals + 1 : *words;
    }
    return value;
}

struct master_name torchrun_master(const char *address)
{
    struct master_name name;
    snprintf(name.text, sizeof(name.text), "%.*s", (int)strcspn(address ? address : "", ":"), address ? address : "");
    if (word_is_in(name.text, " localhost 127.0.0.1 0.0.0.0 "))
        text_copy(name.text, sizeof(name.text), metadata_host_name().text);
    if (isalpha((unsigned char)name.text[0]))
        name.text[strcspn(name.text, ".")] = '\0';
    return name;
}

bool torchrun_read(struct launch *launch, char *const *command)
{
    char *const *words = options_of(command);
    if (!words)
        return false;
    const char *nodes = option(words, "NNODES");
    /* A range MIN:MAX counts as MAX, since that many nodes can come. */
    launch->nodes = scan_whole_count(nodes && strchr(nodes, ':') ? strchr(nodes, ':') + 1 : nodes, 0);
    if (launch->nodes < 2)
        return false;
    const char *endpoint = option(words, "RDZV_ENDPOINT");
    launch->node = scan_whole_count(option(words, "NODE_RANK"), ANY_RANK);
    launch->key = launch_key_with(0, option(words, "RDZV_ID"));
    launch->key =
        launch_key_with(launch->key, torchrun_master(endpoint ? endpoint : option(words, "MASTER_ADDR")).text);
    launch->key = launch_key_with(launch->key, endpoint ? strrchr(endpoint, ':') : option(words, "MASTER_PORT"));
    text_copy(launch->id, sizeof(launch->id), "torchrun");
    return true;
}
