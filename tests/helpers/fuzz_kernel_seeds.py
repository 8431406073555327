"""What the kernel and Slurm write, as the fuzzer's first inputs. `n` makes the counters rise."""

from helpers.drm_tree import amd_table


def under(folder, **files):
    return {f"{folder}/{name.replace('__', '/')}": text for name, text in files.items()}


def machine(n):
    cores = "".join(f"cpu{core} {n}00 0 {n}0 {n}000 {n} 0 0 {n} 0 0\n" for core in ("", 0, 1))
    return under(
        "proc",
        stat=f"{cores}intr 5\nprocs_running 2",
        meminfo="MemTotal: 8000 kB\nMemFree: 100 kB\nMemAvailable: 4000 kB\nSwapTotal: 90 kB\nSwapFree: 80 kB",
        vmstat=f"pswpin {n}\npswpout {n}\npgmajfault {n}",
        cpuinfo="processor : 0\ncpu MHz : 2400.000\n",
        diskstats=f" 8 0 sda {n} 0 {n}00 4 {n} 0 {n}00 4 0 {n}0 9\n 8 1 sda1 1 0 1 1 1 0 1 1 0 1 1",
        net__dev=f"Inter-| Receive\n face |bytes\n  eth0: {n}000 1 0 0 0 0 0 0 {n}00 1 0 0 0 0 0 0",
        pressure__cpu=f"some avg10=0.00 total={n}000",
        pressure__io=f"some avg10=0.00 total={n}000\nfull avg10=0.00 total={n}00",
    ) | under("sys", block__sda__size=9, class__net__eth0__speed=1000, class__net__eth0__device__vendor=1)


def cgroup_2(n):
    files = {
        "cpu.max": "50000 100000",
        "cpu.stat": f"nr_periods {n}0\nnr_throttled {n}\nthrottled_usec {n}000",
        "memory.max": 4096000,
        "memory.high": "max",
        "memory.stat": f"anon {n}000\nshmem 10",
        "memory.events": f"oom_kill {n}",
    }
    mounts = "30 23 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"
    return under("sys/fs/cgroup/job", **files) | under("proc/self", cgroup="0::/job/step", mountinfo=mounts)


def cgroup_1(n):
    files = {
        "cpu.cfs_quota_us": 50000,
        "cpu.cfs_period_us": 100000,
        "cpu.stat": f"nr_periods {n}0\nnr_throttled {n}\nthrottled_time {n}000",
        "memory.limit_in_bytes": 4096000,
        "memory.stat": f"hierarchical_memory_limit 4096000\ntotal_rss {n}000\ntotal_shmem 10",
        "memory.oom_control": f"oom_kill {n}",
    }
    mounts = "30 23 0:26 /outer /sys/fs/cgroup/a\\040b rw - cgroup cgroup rw,cpu,memory"
    return under("sys/fs/cgroup/a b/job", **files) | under(
        "proc/self", cgroup="4:cpu,memory:/outer/job", mountinfo=mounts
    )


def meters(n):
    zone = {"energy_uj": n * 10**6, "max_energy_range_uj": 262143328850}
    acpi = {"power1_average": 10**8, "power1_average_interval": 1000, "power1_oem_info": "Module Power Socket 0"}
    return (
        under("sys/class/powercap/intel-rapl:0", name="package-0", **zone)
        | under("sys/class/powercap/intel-rapl:0:0", name="dram", **zone)
        | under("sys/cray/pm_counters", energy=f"{n}00 J 1700000000 us", accel0_energy=f"{n} J", freshness=n)
        | under("sys/class/hwmon/hwmon0", name="power_meter", **acpi)
    )


def traffic(n):
    volume = "device s:/home mounted on /my\\040home with fstype nfs4 statvers=1.1"
    sizes = f"pages per rpc  rpcs % cum % | rpcs % cum %\n1:\t\t {n} 50 50 | 0 0 0\n256:\t\t {n} 50 100 | {n} 100 100\n"
    return under("sys/class/infiniband/mlx5_0/ports/1", state="4: ACTIVE", counters__port_rcv_data=n) | {
        "proc/self/mountstats": f"{volume}\n\tage:\t{n}\n\tbytes:\t9 9 0 0 {n}00 {n}0 1 1\n",
        "proc/self/mountinfo": "1 1 0:50 / /my\\040home rw - nfs4 s:/home rw",
        "proc/fs/lustre/osc/scratch-OST0000-osc-ffff/rpc_stats": sizes,
    }


def lustre(n):
    stats = (
        f"snapshot_time 1.5\nread_bytes 3 samples [bytes] 1 600 {n}000\nwrite_bytes 1 samples [bytes] 50 50 {n}0 2500"
    )
    return {"proc/fs/lustre/llite/my-fs-ffff8800/stats": stats}


def card(driver, files, hwmon):
    uevent = f"DRIVER={driver}\nPCI_ID=1234:5678\nPCI_SLOT_NAME=0000:03:00.0"
    return (
        under("sys/class/drm/card0/device", uevent=uevent, drm__renderD128__dev="", **files)
        | under("sys/class/drm/card0/device/hwmon/hwmon1", name=driver, temp1_input=40000, **hwmon)
        | {"dev/dri/renderD128": ""}
    )


def amd(n):
    files = {"gpu_busy_percent": 9, "mem_info_vram_total": 10**9, "mem_info_vram_used": n, "unique_id": "a1"}
    files |= {"gpu_metrics": amd_table(100 * n, 1), "pp_dpm_sclk": "0: 500Mhz\n1: 2660Mhz *"}
    node = under("sys/class/kfd/kfd/topology/nodes/1", gpu_id=7, properties="location_id 768\ndomain 0")
    node["sys/class/kfd/kfd/proc/1/vram_7"] = 100
    return card("amdgpu", files, {"power1_average": 10**8, "freq2_input": 10**9}) | node


def intel(n):
    files = {"tile0/gt0/gtidle/idle_residency_ms": n * 1000, "tile0/gt0/freq0/act_freq": 900}
    return card("xe", files, {"energy1_input": n * 10**7, "power1_max": 10**8})


TREES = machine, cgroup_1, cgroup_2, meters, traffic, lustre, amd, intel

LINES = [
    "7 (a) b) S 1 7 7 0 -1 4194560 10 20 1 2 30 40 5 6 20 0 3 0 99 8192 50 1 1 1 1 0 0 0 0 65536 2 0 0 0 17 1",
    "drm-driver: amdgpu\ndrm-client-id: 5\ndrm-memory-vram: 10 KiB\ndrm-memory-gtt: 2 MiB\ndrm-engine-gfx: 9 ns\n",
    "drm-client-id: 5\ndrm-resident-vram0: 1\ndrm-cycles-rcs: 5\ndrm-total-cycles-rcs: 9\ndrm-engine-capacity-rcs: 2\n",
    "0-3,8,10-11",
]

SCONTROL = [
    f"""JobId=7 JobName=a
   UserId=me(1) GroupId=me(1)
   JobState=RUNNING Reason=None
   Requeue=1 Restarts=0
   RunTime=00:01:02 TimeLimit=1-02:00:00
   PreemptTime=None
   NumNodes=2 NumCPUs=8 NumTasks=4 CPUs/Task=2
   {resources}
"""
    for resources in (
        "AllocTRES=cpu=8,mem=1.50G,gres/gpu=2 MinMemoryNode=500M TresPerNode=gres:gpu:a100:2",
        "TRES=cpu=8,mem=100 MinMemoryCPU=2G TresPerJob=gres/gpu=2,gpu TresPerTask=gpu:1",
        "Exclusive=NO ReqB:S:C:T=0:0:*:1 TresPerSocket=gres/gpu:3090:2 MaxTime=1-00:00:00 RealMemory=900 MemSpecLimit=9"
        "\nMaxMemPerNode    = 800",
    )
]
