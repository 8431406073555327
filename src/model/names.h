/* The names in recordings and summaries on which both their writers and their readers depend. */
#pragma once

#include "base/text.h"

#define SENSOR_NAME_NVIDIA "nvidia"
#define SENSOR_NAME_AMD_GPU "amd_gpu"
#define SENSOR_NAME_INTEL_GPU "intel_gpu"
#define GPU_SENSOR_NAMES SENSOR_NAME_NVIDIA, SENSOR_NAME_AMD_GPU, SENSOR_NAME_INTEL_GPU
#define SENSOR_NAME_RAPL "rapl"
#define SENSOR_NAME_RAPL_PERF "rapl_perf"
#define SENSOR_NAME_CRAY "cray"
#define SENSOR_NAME_ACPI "acpi"
#define SENSOR_NAME_SLURM "slurm"
#define SENSOR_NAME_TEGRASTATS "tegrastats"

/* A trouble has this entity if it concerns a GPU that could not be opened, and so has no UUID. */
#define ENTITY_UNOPENED_GPU "unopened"

/* The target of a wait starts with this if the socket takes connections. */
#define TARGET_LISTENING "listening on "
/* It starts with this if the socket is one that a server has accepted. */
#define TARGET_CLIENTS "clients of "
#define TARGET_UDP_PORT "a UDP port"
/* No other process has an end of this pipe. */
#define TARGET_OWN_PROCESS "its own process"
/* It starts with this if a signal or a debugger has stopped the thread. */
#define TARGET_STOPPED "stopped by "
/* It starts with this if it is a thread of the same process, other than the main one. */
#define TARGET_THREAD "thread "

#define SCHEDULER_SLURM "slurm"

/* A GPU whose record names no vendor is NVIDIA's. */
#define VENDOR_NVIDIA "NVIDIA"
#define VENDOR_AMD "AMD"
#define VENDOR_INTEL "Intel"

/* Leaves out the "NVIDIA" that starts the names of its cards. NULL gives NULL. */
static inline const char *gpu_short_name(const char *name)
{
    return name ? text_or(text_after_prefix(name, VENDOR_NVIDIA " "), name) : NULL;
}

/* `run.source` has one of these values if the run was read from another program's file. */
#define SOURCE_SMI_LOG "nvidia-smi log"
#define SOURCE_SMI_SCREENS "nvidia-smi screens"
#define SOURCE_DMON_LOG "nvidia-smi dmon log"
#define SOURCE_PMON_LOG "nvidia-smi pmon log"
#define SOURCE_DCGMI_LOG "dcgmi dmon log"
#define SOURCE_TEGRASTATS_LOG "tegrastats log"
#define SOURCE_OTHER_GPU_LOG "GPU log"
#define SOURCE_PERUN "perun file"
#define SOURCE_ANALYZER "workload-analyzer file"
#define SOURCE_CODECARBON "CodeCarbon results"
