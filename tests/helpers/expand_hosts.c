/* Usage: expand_hosts LIST. Prints the names, as `scontrol show hostnames` does. */
#include "base/hostlist.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    struct name_list hosts = {0};
    struct error err;
    int status = hostlist_expand(argc > 1 ? argv[1] : "", &hosts, &err) < 0;
    if (status)
        say("%s", err.message);
    for (size_t i = 0; i < hosts.count; i++)
        puts(hosts.items[i]);
    name_list_free(&hosts);
    return status;
}
