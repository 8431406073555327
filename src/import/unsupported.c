#include "import/unsupported.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

/* Every log is searched for the kinds that come first, so that search covers only this much. */
#define FIRST_BYTES 16384
#define LAST_BYTES 262144
#define LONGEST_LINE_BYTES 1000

#define RECORD "Record the job with 'jobmeter run -- COMMAND'."
#define LOG_GPUS                                                                                                     \
    "Log the GPUs with 'nvidia-smi --query-gpu=timestamp,index,utilization.gpu,memory.used,power.draw --format=csv " \
    "-l 1', or record the job with 'jobmeter run -- COMMAND'."
#define RECORD_OTHER_GPUS "'jobmeter run -- COMMAND' records AMD and Intel GPUs too."
#define RECORD_IN_SLURM \
    "Put 'jobmeter run --' before the command in the batch script; its report says what to ask Slurm for."
#define NAME_THE_RUN "Name the run's folder or its summary.json, or the log that the report was made from."
#define NAME_PERUNS_FILE "Name the .hdf5, .json or .pkl file in perun's results folder."
#define UNPACK "Unpack it, or pipe its text into 'jobmeter report -'."

/* These match what parts the cells of a row, and any cells that stand between two that are named. */
#define GAP "[\",;|[:blank:]]+"
#define LATER GAP "(.*" GAP ")?"
#define CELL "(^|" GAP ")"
/* A loop around nvidia-smi often logs the GPUs and their processes by turns. */
#define GPU_READINGS "utilization\\.gpu|power\\.draw|memory\\.used|^# *(gpu|date|time|entity) |NVIDIA-SMI [0-9]|GR3D"

/* The signs are extended regular expressions that ignore case, in which ^ and $ are the ends of a line. */
static const struct kind {
    const char *what, *fix, *sign;
    bool comes_first;
    const char *counter_sign; /* It rules the kind out. It may be NULL. */
} kinds[] = {
    {"nvidia-smi's table of finished processes (--query-accounted-apps)", LOG_GPUS,
     CELL "max_memory_usage|" CELL "pid" LATER "(gpu|mem)_utilization \\[%\\]", true},
    {"nvidia-smi's table of processes (--query-compute-apps)", LOG_GPUS,
     CELL "used_gpu_memory|" CELL "pid" LATER "(process_name|used_memory \\[MiB)", true},
    {"jobmeter's own table of samples", NAME_THE_RUN, "^\"?host" GAP "seconds" GAP "time" GAP "metric" GAP "entity",
     true},
    {"jobmeter's own table of many runs", "Name the folder of the runs, or the files that the table was made from.",
     "^\"?kind" GAP "group" GAP "name" GAP "id" GAP "started|"
     "Run[ |&]+(Started[ |&]+)?State[ |&].*Time[ |&]+(CPU[ -]|GPU time|Energy)|^.centering.footnotesize.setlength|"
     "^ *\"group_by\": ",
     true},
    {"perun's table of samples", NAME_PERUNS_FILE, CELL "run id" GAP "hostname" GAP "device_group" GAP "sensor", true},
    {"output of rocm-smi", RECORD_OTHER_GPUS,
     "ROCm System Management Interface|^\"?device" LATER "(GPU use \\(%\\)|Temperature \\(Sensor|"
     "(Average|Current Socket) Graphics Package Power)|\"card[0-9]+\": *\\{",
     true},
    {"output of amd-smi", RECORD_OTHER_GPUS,
     "AMDSMI Tool:|POWER +GPU_T(EMP)? +MEM_T|\\| AMD-SMI [0-9]|" CELL "GPU" LATER
     "(GFX_UTIL|GFX_CLK|gfx_activity|hotspot_temperature)|"
     "^ *\"?GFX_ACTIVITY\"?:",
     true},
    {"a table of eco2AI's", RECORD, "power_consumption\\(kWh\\)" GAP "CO2_emissions\\(kg\\)", true},

    {"jobmeter's own HTML report", NAME_THE_RUN,
     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; form-action 'none'"},
    {"jobmeter's own Markdown report", NAME_THE_RUN, "^\\| Resource \\| Use \\|$"},
    {"jobmeter's own text report", NAME_THE_RUN, "^  (Verdict   [A-Z]|Factors   PUE )"},
    {"jobmeter's own comparison of two runs", "Name the two runs: 'jobmeter compare A B'.",
     "^[ |]+A[ |]+B[ |]+Change|^(#### )?What differed$|^  \"candidate\": \\{"},
    {"jobmeter's own list of runs", "Name a run from it, or their folder.", "^RUN +STARTED +STATE +TIME"},
    {"a drawing", NULL, "^<svg xmlns="},
    {"perun's text report", NAME_PERUNS_FILE, "^PERUN REPORT|Round #.*Host.*RUNTIME"},
    {"perun's list for github-action-benchmark", NAME_PERUNS_FILE, "\"name\": \".* - RUNTIME\""},
    {"CodeCarbon's messages", "Name the emissions.csv that CodeCarbon wrote.", "\\[codecarbon (INFO|WARNING|DEBUG) @"},
    {"a table of energies in unknown units",
     "If it comes from CodeCarbon, name the emissions.csv that it wrote, or keep its columns project_name and "
     "emissions.",
     CELL "duration" LATER "energy_consumed|" CELL "energy_consumed" LATER "duration", .counter_sign = GPU_READINGS},
    {"a log of carbontracker's", RECORD,
     "carbontracker version [0-9]|Average power usage \\(W\\) for [cg]pu|CarbonTracker: |"
     "Actual consumption for [0-9]+ epoch"},
    {"output of nvidia-smi -q", LOG_GPUS, "=NVSMI LOG=|^GPU [0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\\.[0-9]$"},
    {"the XML of nvidia-smi -q -x", LOG_GPUS, "<nvidia_smi_log>|DOCTYPE nvidia_smi_log"},
    {"nvidia-smi's list of GPUs (-L)", LOG_GPUS, "^GPU [0-9]+: .*\\(UUID: GPU-"},
    {"nvidia-smi's table of links (topo -m)", LOG_GPUS, "GPU0.*CPU Affinity"},
    {"output of nvidia-smi stats", LOG_GPUS, "^[0-9]+, *(pwrDraw|gpuUtil|memUtil) *, *[0-9]+"},
    {"output of gpustat", LOG_GPUS, "\\[[0-9]+\\].*\\|.*[0-9?] *('|°)C.*\\|.*/.*M[i]?B|\"query_time\": *\""},
    {"a screen of nvitop's", LOG_GPUS, "NVITOP [0-9]"},
    {"output of Intel's xpu-smi", RECORD_OTHER_GPUS, "Timestamp" GAP "DeviceId" GAP},
    {"output of intel_gpu_top", RECORD_OTHER_GPUS, "Freq MHz.*IRQ.*RC6|^intel-gpu-top: "},
    {"output of Slurm's seff", RECORD_IN_SLURM, "^ *(CPU|Memory) Efficiency: "},
    {"output of Slurm's scontrol", RECORD_IN_SLURM, "^JobId=[0-9]+ .*JobName="},
    {"output of Slurm's squeue", RECORD_IN_SLURM, "JOBID +PARTITION +NAME"},
    {"output of Slurm's sacct or sstat", RECORD_IN_SLURM,
     CELL "JobID(Raw)?" LATER "(JobName|State|Elapsed|MaxRSS|ExitCode|Alloc(CPUS|TRES)|(Total|Ave)CPU|ReqMem|"
          "ConsumedEnergy|TRESUsage|NCPUS|CPUTime)|" CELL "(Elapsed|State|MaxRSS)" LATER
          "(MaxRSS|TotalCPU|Alloc(CPUS|TRES))|"
          "^[0-9_]+\\.(batch|extern|ba\\+|ex\\+)[ |,]|"
          "^[0-9_]+\\|(.*\\|)?(COMPLETED|FAILED|TIMEOUT|OUT_OF_MEMORY|CANCELLED)"},
    {"LSF's summary of a job", RECORD, "^Resource usage summary:"},
    {"PBS's summary of a job", RECORD, "resources_used\\.(cput|walltime|mem) *="},
    {"a batch script", "Name the log that the job wrote. 'jobmeter run -- COMMAND' in the script records the job.",
     "^#(SBATCH|PBS|BSUB) +-"},
    {"a page of Prometheus metrics", "'jobmeter fleet' shows live machines. " RECORD,
     "^# TYPE [a-z_:][a-z0-9_:]* (gauge|counter|histogram|summary|untyped)|^DCGM_FI_[A-Z_]+\\{"},
    {"output of time", RECORD,
     "Maximum resident set size \\(kbytes\\)|[0-9]user [0-9.]+system .*elapsed|^real[[:blank:]]+[0-9]+m?[0-9.,]+s?$"},
    {"output of perf stat", RECORD, "Performance counter stats for"},
    {"output of top", RECORD, "^top - [0-9:]+ up "},
    {"output of ps", RECORD, "^ *USER +PID +%CPU +%MEM"},
    {"output of vmstat", RECORD, "^procs -+memory-+"},
    {"output of sar, iostat, mpstat or pidstat", RECORD, "^Linux [0-9].*\\([0-9]+ CPU\\)|%(user|usr) +%(nice|system)"},
    {"output of turbostat", RECORD, "Busy%[[:blank:]]+Bzy_MHz|[[:blank:]]PkgWatt"},
    {"output of powermetrics", RECORD, "^\\*\\*\\* Sampled system activity"},
    {"a table of PyTorch's profiler", RECORD, "Self CPU % +Self CPU"},
    {"a profiler's trace", "Open it in Perfetto or TensorBoard. " RECORD, "\"traceEvents\": *\\["},
};

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *what, *fix;
    size_t offset;
    const char *start;
    size_t size;
} binary_kinds[] = {
    {"a spreadsheet or a ZIP archive", "Save the sheet as CSV, or unpack the archive.", 0, BYTES("PK\3\4")},
    {"a spreadsheet or another Office document", "Save the sheet as CSV.", 0, BYTES("\xD0\xCF\x11\xE0")},
    {"a Parquet table", "Save it as CSV.", 0, BYTES("PAR1\x15")},
    {"an SQLite database", "Save its table as CSV.", 0, BYTES("SQLite format 3")},
    {"compressed with xz", UNPACK, 0, BYTES("\3757zXZ")},
    {"compressed with bzip2", UNPACK, 4, BYTES("1AY&SY")},
    {"compressed with zstd", UNPACK, 0, BYTES("\x28\xB5\x2F\xFD")},
    {"a tar archive", "Unpack it.", 257, BYTES("ustar")},
    {"a picture", NULL, 0, BYTES("\x89PNG")},
    {"a picture", NULL, 0, BYTES("\xFF\xD8\xFF")},
    {"a PDF document", NULL, 0, BYTES("%PDF-")},
    {"a program", "To record it, use 'jobmeter run -- COMMAND'.", 0, BYTES("\177ELF")},
    {"an event file of TensorBoard's", "'jobmeter viewer' shows such files.", 23, BYTES("brain.Event:")},
};

static bool refuse(const char *name, const char *what, const char *fix, struct error *err)
{
    error_set(err, "%s is %s, which jobmeter does not read", name, what);
    error_advise(err, 0, fix);
    return true;
}

static bool has_sign(const char *text, const char *sign)
{
    regex_t pattern;
    if (regcomp(&pattern, sign, REG_EXTENDED | REG_ICASE | REG_NEWLINE | REG_NOSUB) != 0)
        return false;
    bool is_found = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    return is_found;
}

static const struct kind *kind_of(const char *text, bool only_first)
{
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if ((kind->comes_first || !only_first) && has_sign(text, kind->sign) &&
            !(kind->counter_sign && has_sign(text, kind->counter_sign)))
            return kind;
    return NULL;
}

/* A search takes the square of a line's length, and no sign is long. */
static char *starts_of_lines(const char *head, size_t most_bytes)
{
    struct buffer text = {0};
    for (const char *line = head; *line && (size_t)(line - head) < most_bytes; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        buffer_append(&text, line, length < LONGEST_LINE_BYTES ? length : LONGEST_LINE_BYTES);
        buffer_add(&text, "\n");
        line += length;
    }
    return buffer_take(&text);
}

bool unsupported_explain(const char *name, const char *head, struct error *err)
{
    char *text = starts_of_lines(head, LAST_BYTES);
    const struct kind *kind = kind_of(text, false);
    free(text);
    return kind && refuse(name, kind->what, kind->fix, err);
}

bool unsupported_explain_lookalike(const char *name, const char *head, struct error *err)
{
    char *text = starts_of_lines(head, FIRST_BYTES);
    const struct kind *kind = kind_of(text, true);
    free(text);
    return kind && !has_sign(head, GPU_READINGS) && refuse(name, kind->what, kind->fix, err);
}

bool unsupported_explain_binary(const char *path, struct error *err)
{
    char start[512];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof(start), file);
    fclose(file);
    for (size_t i = 0; i < COUNT_OF(binary_kinds); i++)
        if (binary_kinds[i].offset + binary_kinds[i].size <= size &&
            memcmp(start + binary_kinds[i].offset, binary_kinds[i].start, binary_kinds[i].size) == 0)
            return refuse(path, binary_kinds[i].what, binary_kinds[i].fix, err);
    return false;
}
