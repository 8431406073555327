#include "capture/launch/launch.h"

#include "base/environment.h"

/* Keys are FNV-1a hashes. */
#define KEY_BASIS 0xcbf29ce484222325U
#define KEY_PRIME 0x100000001b3U

uint64_t launch_key_with(uint64_t key, const char *text)
{
    key = key ? key : KEY_BASIS;
    for (; text && *text; text++)
        key = (key ^ (unsigned char)*text) * KEY_PRIME;
    return key * KEY_PRIME;
}

void launch_init_single(struct launch *launch)
{
    *launch = (struct launch){
        .node = ANY_RANK, .world_size = 1, .local_size = 1, .attempt = environment_count("SLURM_RESTART_COUNT", 0)};
}

bool launch_is_on_one_node(const struct launch *launch)
{
    return launch->world_size != UNKNOWN_SIZE && launch->local_size == launch->world_size;
}
