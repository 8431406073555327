#include "model/remote_launchers.h"

#include "base/memory.h"
#include "base/shell.h"
#include "base/text.h"

#include <string.h>

static const struct remote_launcher launchers[] = {
    {" srun ", NULL, "through Slurm's daemons",
     " -l -u -v -K -k -O -Q -s -X -E -H -I -Z --label --unbuffered --verbose --pty --exclusive --overlap --exact "
     "--overcommit --oversubscribe --kill-on-bad-exit --no-kill --quiet --contiguous --multi-prog --preserve-env ",
     "", 0},
    {" aprun jsrun ibrun lrun prun ", NULL, "on the compute nodes", " -q -B ", "", 0},
    {" flux ", " run submit bulksubmit ", "on the compute nodes",
     " -l -u -v -x --label-io --unbuffered --verbose --exclusive --quiet --wait --watch --progress --jps --debug ", "",
     0},
    {" flux ", " exec ", "on the compute nodes", " -l -n -q -v --label-io --noinput --quiet --verbose ", "", 0},
    {" flux ", " batch alloc ", "on the compute nodes", "", "", -1},
    {" sbatch qsub bsub condor_submit ", NULL, "later, on the compute nodes", "", "", -1},
    {" mpirun mpiexec mpiexec.hydra mpirun.openmpi mpiexec.openmpi mpirun.mpich mpiexec.mpich orterun prterun ", NULL,
     "on other hosts",
     " -v -q -l --verbose --quiet --allow-run-as-root --oversubscribe -oversubscribe --tag-output --report-bindings "
     "--display-map --use-hwthread-cpus --timestamp-output --pernode -pernode -prepend-rank -genvall -envall ",
     " --mca -mca --gmca --prtemca --pmixmca -genv -env ", 0, true},
    {" docker docker-compose nerdctl podman-remote ", " run exec ", "in a container, under Docker's daemon",
     " -d -i -t -T -P -q --rm --detach --interactive --tty --privileged --init --read-only --publish-all --quiet "
     "--no-deps --service-ports --oom-kill-disable --no-healthcheck ",
     "", 1},
    {" docker docker-compose nerdctl podman-remote ", " up start build buildx wait attach ",
     "in a container, under Docker's daemon", "", "", -1},
    {" lxc incus ", " exec ", "in a container, under its daemon", " -n -t -T ", "", 1},
    {" kubectl oc ", " run exec ", "in a pod", " -i -t -q --stdin --tty --rm --command --attach --quiet ", "", 1},
    {" kubectl oc ", " apply create wait attach ", "in a pod", "", "", -1},
    {" ssh rsh ", NULL, "on another host", " -4 -6 -A -a -C -f -g -K -k -M -N -n -q -s -T -t -v -X -x -Y -y ", "", 1},
    {" pdsh clush ", NULL, "on other hosts", " -a -b -B -L -N -q -S ", "", 0},
};

static size_t values_taken(const struct remote_launcher *launcher, const char *option)
{
    bool is_cluster = option[1] != '-' && strlen(option) > 2 && !launcher->is_mpi;
    bool has_number = launcher->is_mpi && option[1] != '-' && strpbrk(option, "0123456789");
    if (strchr(option, '=') || is_cluster || has_number || word_is_in(option, launcher->switches))
        return 0;
    return word_is_in(option, launcher->double_takers) ? 2 : 1;
}

/* Returns where the launched command starts among `words`, which begin with the launcher, or 0 for another subcommand.
 */
static size_t find_launched(const struct remote_launcher *launcher, char *const *words)
{
    bool needs_subcommand = launcher->subcommands != NULL;
    int operands = launcher->operands;
    size_t i = 1;
    for (; words[i]; i++) {
        if (text_equal(words[i], "--"))
            return needs_subcommand ? 0 : i + 1 + (operands > 0 && words[i + 1]);
        if (words[i][0] == '-') {
            for (size_t values = values_taken(launcher, words[i]); values && words[i + 1]; values--)
                i++;
        } else if (needs_subcommand) {
            needs_subcommand = word_is_in(words[i], " container compose ");
            if (!needs_subcommand && !word_is_in(words[i], launcher->subcommands))
                return 0;
        } else if (operands-- <= 0) {
            break;
        }
    }
    return needs_subcommand ? 0 : i;
}

/* git, rsync and scp move their files through ssh, and a tunnel runs nothing at the other end. */
static bool only_moves_data(char *const *words, size_t launched)
{
    for (size_t i = 1; i < launched; i++)
        if (word_is_in(words[i], " -N -fN -Nf -fNT -NT -nNT -NL -fNL -W -O -G -V -s "))
            return true;
    const char *command = words[launched] ? words[launched] : "";
    return text_starts_with(command, "git-") || text_starts_with(command, "scp -") ||
           (words[launched] && words[launched + 1] && text_equal(words[launched + 1], "--server"));
}

bool remote_launcher_is_named(const char *program)
{
    for (const struct remote_launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++)
        if (word_is_in(program, launcher->programs))
            return true;
    return false;
}

const struct remote_launcher *remote_launcher_of(char *const *words, size_t *launched)
{
    const char *program = text_basename(words[0]);
    for (const struct remote_launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++) {
        *launched = word_is_in(program, launcher->programs) ? find_launched(launcher, words) : 0;
        if (*launched)
            return text_equal(program, "ssh") && only_moves_data(words, *launched) ? NULL : launcher;
    }
    return NULL;
}

char *remote_launcher_reason(const struct remote_launcher *launcher, const char *program)
{
    return xformat("%s starts the work %s, where jobmeter cannot see it", program, launcher->place);
}
