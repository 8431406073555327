#include "cli/serving.h"

#include "base/text.h"
#include "fleet/access.h"

bool serving_options_read(struct server_options *options, const struct invocation *invocation,
                          const char *default_listen, const char *token_file)
{
    *options = (struct server_options){.listen = (char *)text_or(invocation_flag(invocation, "listen"), default_listen),
                                       .token_file = (char *)token_file,
                                       .cert_file = (char *)invocation_flag(invocation, "cert"),
                                       .key_file = (char *)invocation_flag(invocation, "key"),
                                       .is_open_to_all = invocation_flag(invocation, "no-auth") != NULL};
    struct access access;
    struct error err = {0};
    if (access_plan(&access, options, &err) == 0)
        return true;
    invocation_misuse(invocation, "%s", err.message);
    return false;
}
