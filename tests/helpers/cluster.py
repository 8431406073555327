"""Three hosts made of namespaces, with Open MPI, MPICH and Slurm. They cannot reach the machine's network.

The fixtures are `cluster` and `slurm`. A launcher is given as the words that go before a command:

    jobmeter("run", "--", *mpi_job("mpich", "balanced", 0.5), prefix=cluster.mpirun("mpich", n1=2, n2=1))
    cluster.run(*slurm.srun("--nodes=2"), "hostname")

The hosts share the machine's files and pids. Each has its own name, address, monotonic clock, /dev/shm and local disk.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from helpers.harness import BUILD, ROOT, wait_until

HOSTS = ("n1", "n2", "n3")
HEAD = "head"
MPIS = ("openmpi", "mpich")
# What srun needs to start a program of each MPI.
SLURM_PMI = {"openmpi": "--mpi=pmix", "mpich": "--mpi=pmi2"}
# TEST_SLURM names the prefix under which another release of Slurm is installed.
OTHER_SLURM = "{0}/bin:{0}/sbin:".format(os.environ["TEST_SLURM"]) if "TEST_SLURM" in os.environ else ""
SYSTEM_PATH = {"PATH": f"{OTHER_SLURM}/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"}
# Ranks outnumber the cores, so they must yield.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Over TCP, MPICH 4.0 often hangs in MPI_Finalize.
    "UCX_TLS": "sysv,self",
    "UCX_LOG_LEVEL": "error",
}


class Unavailable(Exception):
    pass


def need(*programs):
    for program in programs:
        if not shutil.which(program, path=SYSTEM_PATH["PATH"]):
            raise Unavailable(f"{program} is not installed")


def mpi_job(mpi, *arguments):
    """The command of tests/workloads/mpi/mpi_job.c, as built for that MPI."""
    return [str(BUILD / "tests" / f"mpi_job-{mpi}"), *map(str, arguments)]


def libfaketime():
    found = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    if not found:
        raise Unavailable("libfaketime is not installed")
    return {"LD_PRELOAD": str(found[0]), "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}


class Network:
    """The hosts and their head node, for all the tests of one process. tests/helpers/cluster_keeper.py holds them."""

    def __init__(self, stack):
        need("unshare", "nsenter", "ip", *(f"mpirun.{mpi}" for mpi in MPIS))
        self.as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        unshare = ["unshare", *self.as_root, "--net", "--uts", "--mount", "--ipc"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
            raise Unavailable("namespaces cannot be made here")
        # Short, because sockets go in it, and open to all, as munge demands.
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="jm-cluster-")))
        self.folder.chmod(0o755)
        keeper = [*unshare, sys.executable, ROOT / "tests/helpers/cluster_keeper.py", self.folder, HEAD, *HOSTS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.keeper = stack.enter_context(subprocess.Popen(keeper, env=SYSTEM_PATH, start_new_session=True, **pipes))
        if self.keeper.stdout.readline() != "ready\n":
            raise Unavailable("a bridge and hosts cannot be made here")
        self.ssh = str(self.folder / "ssh")

    def on(self, host):
        user = ["nsenter", f"--target={self.keeper.pid}", "--user", "--preserve-credentials"] if self.as_root else []
        return [*user, *(self.folder / f"{host}.enter").read_text().split()]


class Cluster:
    """One test's use of the hosts, with the folder and environment of its `jobmeter`."""

    def __init__(self, network, jobmeter):
        self.network = network
        self.jobmeter = jobmeter
        # A folder that is another one on each host, for `--output-dir`. seen_from_outside finds what is in it.
        self.unshared = network.folder / "local" / uuid.uuid4().hex[:8]
        jobmeter.env |= MPI_SETTINGS

    def on(self, host):
        return [*self.network.on(host), "env", f"--chdir={self.jobmeter.folder}"]

    def seen_from_outside(self, host):
        return self.network.folder / "disks" / host / self.unshared.name

    def mpirun(self, mpi, **ranks):
        """mpirun("mpich", n1=2, n2=1) starts three ranks. The launcher itself runs on the first host."""
        hosts = ",".join(f"{host}:{count}" for host, count in ranks.items())
        options = {
            "openmpi": ["--mca", "plm_rsh_agent", self.network.ssh, "--host", hosts],
            "mpich": ["-launcher", "rsh", "-launcher-exec", self.network.ssh, "-hosts", hosts],
        }[mpi]
        return [*self.on(next(iter(ranks))), f"mpirun.{mpi}", *options, "-np", str(sum(ranks.values()))]

    def wrong_clocks(self, **seconds):
        """Words for after a launcher's: wrong_clocks(n2=3600) puts its wall clock an hour ahead. Only plain_only."""
        preload = " ".join(f"{name}={value}" for name, value in libfaketime().items())
        cases = "".join(f"{host}) export {preload} FAKETIME={ahead:+};; " for host, ahead in seconds.items())
        return ["sh", "-c", f'case $(uname -n) in {cases}esac; exec "$@"', "sh"]

    def start(self, *words, env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "start_new_session": True,
            "errors": "replace",
        } | options
        return subprocess.Popen([str(word) for word in words], env=self.jobmeter.env | (env or {}), **options)

    def run(self, *words, status=0, **options):
        """Runs to the end, and checks the exit status unless `status` is None."""
        process = self.start(*words, **options)
        stdout, stderr = process.communicate(timeout=120)
        assert status is None or process.returncode == status, f"status {process.returncode}: {stdout}{stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


SLURM_CONF = """
ClusterName=test
SlurmctldHost={head}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdSpoolDir={folder}/%n/spool
SlurmdPidFile={folder}/%n/slurmd.pid
SlurmdLogFile={folder}/%n/slurmd.log
TmpFS={folder}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdTimeout=0
MessageTimeout=60
MinJobAge=86400
KillWait=20
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MaxMemPerNode=15500
GresTypes=gpu,scratch
NodeName={hosts} CPUs=8 Sockets=2 CoresPerSocket=4 RealMemory=16000 MemSpecLimit=1000 Gres=gpu:3090:4,scratch:100
PartitionName=main Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
PartitionName=short Nodes=ALL MaxTime=150 MaxMemPerNode=9000 Hidden=YES
PartitionName=thin Nodes=ALL MaxTime=1-0 MaxMemPerCPU=1500
PartitionName=narrow Nodes=n1,n2 MaxCPUsPerNode=6
"""


class SlurmDaemons:
    """Each node claims 8 CPUs, 15,000 MiB and 4 GPUs, and enforces none. Partition `urgent` preempts others."""

    def __init__(self, network, stack):
        need("munged", "slurmctld", "slurmd", "srun")
        if network.as_root:
            raise Unavailable("Slurm needs root")
        self.network, self.stack = network, stack
        self.folder = folder = network.folder / "slurm"
        for path in folder / "state", *(folder / host / "spool" for host in HOSTS):
            path.mkdir(parents=True)
        self.env = {"SLURM_CONF": str(folder / "slurm.conf")}
        (folder / "slurm.conf").write_text(SLURM_CONF.format(head=HEAD, folder=folder, hosts=",".join(HOSTS)))
        for index, device in enumerate(("null", "zero", "full", "urandom")):
            (folder / f"gpu{index}").symlink_to(f"/dev/{device}")
        (folder / "gres.conf").write_text(f"Name=gpu Type=3090 File={folder}/gpu[0-3]\nName=scratch Count=100\n")
        if OTHER_SLURM:
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        self.seconds_ahead = 0
        self.skip_ahead(0)

        self.start_munge()
        clock = libfaketime() | {"FAKETIME_TIMESTAMP_FILE": str(folder / "clock"), "FAKETIME_NO_CACHE": "1"}
        self.write_scontrol(clock)
        self.start(HEAD, "env", *(f"{name}={value}" for name, value in clock.items()), "slurmctld", "-D")
        wait_until(lambda: "Running as primary" in self.log(), 60)
        for host in HOSTS:
            self.start(host, "slurmd", "-D", "-N", host)
        wait_until(lambda: self.ask("sinfo", "--noheader", "--partition=main", "--format=%t %D") == "idle 3", 60)

    def write_scontrol(self, clock):
        """For jobs: the real one, on the controller's clock, by which it works out run times. It logs each call."""
        variables = " ".join(f"{name}={value}" for name, value in clock.items())
        real = shutil.which("scontrol", path=SYSTEM_PATH["PATH"])
        path = self.folder / "bin" / "scontrol"
        path.parent.mkdir()
        path.write_text(f'#!/bin/sh\necho "$(uname -n) $*" >> "$HOME/scontrol.log"\nexec env {variables} {real} "$@"\n')
        path.chmod(0o755)

    def start_munge(self):
        key = self.folder / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        self.start(HEAD, "munged", "--foreground", f"--socket={self.folder}/munge.socket", *files)
        wait_until((self.folder / "munge.socket").exists)

    def start(self, host, *words):
        with (self.folder / "daemons.log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            daemon = subprocess.Popen([*self.network.on(host), *words], env=SYSTEM_PATH | self.env, **streams)
        self.stack.callback(daemon.wait)
        self.stack.callback(daemon.kill)

    def log(self):
        return (self.folder / "daemons.log").read_text(errors="replace")

    def ask(self, *words):
        command = [*self.network.on(HEAD), *map(str, words)]
        result = subprocess.run(command, env=SYSTEM_PATH | self.env, capture_output=True, text=True, timeout=90)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def skip_ahead(self, seconds):
        self.seconds_ahead += seconds
        draft = self.folder / "clock.new"
        draft.write_text(f"+{self.seconds_ahead}\n")
        draft.replace(self.folder / "clock")


class Slurm:
    """One test's use of Slurm. `ask` runs a client such as scancel, and gives its output."""

    def __init__(self, daemons, cluster):
        self.daemons, self.cluster, self.ask = daemons, cluster, daemons.ask
        cluster.jobmeter.env |= daemons.env | {
            "PATH": f"{daemons.folder}/bin:{OTHER_SLURM}{cluster.jobmeter.env['PATH']}"
        }

    def srun(self, *options):
        return [*self.cluster.on(HEAD), "srun", "--quiet", *options]

    def sbatch(self, script, *options):
        """Submits shell text, in which `jobmeter` is the program under test. Gives the job's id."""
        path = self.cluster.jobmeter.folder / f"job-{uuid.uuid4().hex[:8]}.sh"
        path.write_text(f"#!/bin/bash\n{script}\n")
        env = {"PATH": f"{Path(self.cluster.jobmeter.program).parent}:{self.cluster.jobmeter.env['PATH']}"}
        words = ["sbatch", "--parsable", "--open-mode=append", "--output=slurm-%j.out", *options, path]
        return self.cluster.run(*self.cluster.on(HEAD), *words, env=env).stdout.strip()

    def show(self, job):
        """What scontrol says of the job, as {"JobState": "RUNNING", ...}."""
        return dict(re.findall(r"(\S+?)=(\S*)", self.ask("scontrol", "show", "job", job)))

    def questions(self):
        """The calls of scontrol that this test's jobs made, each after the name of its host."""
        log = self.cluster.jobmeter.home / "scontrol.log"
        return log.read_text().splitlines() if log.exists() else []

    def output(self, job):
        with contextlib.suppress(FileNotFoundError):
            return (self.cluster.jobmeter.folder / f"slurm-{job}.out").read_text(errors="replace")
        return ""

    def wait(self, job):
        """Waits until the job, or all of an array, has left the queue. Gives its output."""
        wait_until(lambda: not self.ask("squeue", "--all", "--noheader", f"--jobs={job}"), 90)
        return self.output(job)

    def skip_ahead(self, seconds):
        """Moves the controller's clock, so that a time limit, or the pause after a requeue, is over at once."""
        self.daemons.skip_ahead(seconds)

    def cancel_everything(self):
        if jobs := self.ask("squeue", "--all", "--noheader", "--format=%A").split():
            self.ask("scancel", "--quiet", *jobs)
            self.cluster.jobmeter.kill_everything()
            wait_until(lambda: not self.ask("squeue", "--all", "--noheader"), 90)
