#include "capture/launch/launch.h"

#include "base/environment.h"

/* Keys are FNV-1a hashes. */
#define KEY_BASIS 0xcbf29ce484222325U
#define KEY_PRIME 0x100000001b3U

uint64_t team_key_with(uint64_t key, const char *text)
{
    key = key ? key : KEY_BASIS;
    for (; text && *text; text++)
        key = (key ^ (unsigned char)*text) * KEY_PRIME;
    return key * KEY_PRIME;
}

const char *team_launcher_name(const struct team *team)
{
    static const char *const names[] = {
        [LAUNCHER_OPEN_MPI] = "openmpi",  [LAUNCHER_MPICH] = "mpich",         [LAUNCHER_SLURM] = "slurm",
        [LAUNCHER_TORCHRUN] = "torchrun", [LAUNCHER_DEEPSPEED] = "deepspeed", [LAUNCHER_FLUX] = "flux",
        [LAUNCHER_PALS] = "pals",         [LAUNCHER_JSRUN] = "jsrun",         [LAUNCHER_PMIX] = "pmix",
        [LAUNCHER_MANUAL] = "manual",
    };
    return names[team->launcher];
}

void team_of_one(struct team *team)
{
    *team = (struct team){
        .node = ANY_RANK, .world_size = 1, .local_size = 1, .attempt = environment_count("SLURM_RESTART_COUNT", 0)};
}

bool team_is_on_one_node(const struct team *team)
{
    return team->world_size != UNKNOWN_SIZE && team->local_size == team->world_size;
}
