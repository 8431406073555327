/* The target for the files of a checkout that jobmeter reads by itself. */
#include "capture/git/config.h"
#include "capture/git/head.h"
#include "fuzz.h"

#include <math.h>

bool fuzz_git(const struct buffer *input)
{
    struct part part;
    struct git_checkout checkout;
    char commit[GIT_COMMIT_SIZE];
    for (size_t offset = 0; next_part(input, &offset, &part);)
        scratch_write(part.name, part.data, part.size);
    if (!git_checkout_at(&checkout, "."))
        return false;
    struct git_config config = git_config_read(&checkout);
    bool is_read = !git_head_read(&checkout, INFINITY, commit) && !git_config_switch(&config, GIT_BARE, false);
    git_config_free(&config);
    git_checkout_free(&checkout);
    return is_read;
}
