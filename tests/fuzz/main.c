/* libFuzzer's entry points. FUZZ_TARGET chooses the target. */
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "fuzz.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target {
    const char *name;
    bool (*run)(const struct buffer *input);
} targets[] = {
    {"recording", fuzz_recording},
    {"blocks", fuzz_blocks},
    {"profile", fuzz_profile_blocks},
    {"gpu_log", fuzz_text_file},
    {"gpu_log_rows", fuzz_gpu_log_rows},
    {"summary", fuzz_text_file},
    {"stats", fuzz_text_file},
    {"pickle", fuzz_pickle},
    {"perun_json", fuzz_perun_json},
#ifdef WITH_HDF5
    {"hdf5", fuzz_hdf5},
#endif
    {"settings", fuzz_settings},
    {"perun_ini", fuzz_perun_ini},
    {"git", fuzz_git},
    {"kernel", fuzz_kernel},
    {"kernel_line", fuzz_kernel_line},
    {"python", fuzz_python},
    {"scontrol", fuzz_scontrol},
    {"agent", fuzz_agent},
    {"prometheus", fuzz_prometheus},
    {"fleet_hosts", fuzz_fleet_hosts},
    {"slurm_hosts", fuzz_slurm_hosts},
};

static const struct target *chosen;
static size_t accepted_inputs;
static int starting_folder;

/* Where no coverage guides it, these make libFuzzer keep some of the accepted inputs, and mutate them further. */
__attribute__((section("__libfuzzer_extra_counters"), used)) static uint8_t kept[64];

bool accepted(int status, const struct error *err)
{
    if (status < 0 && !*err->message)
        abort();
    return status >= 0;
}

static void say_count(void)
{
    fprintf(stderr, "accepted: %zu\n", accepted_inputs);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_equal(targets[i].name, getenv("FUZZ_TARGET")))
            chosen = &targets[i];
    if (!chosen) {
        for (size_t i = 0; i < COUNT_OF(targets); i++)
            puts(targets[i].name);
        exit(0);
    }
    json_setup();
    starting_folder = open(".", O_PATH | O_CLOEXEC);
    if (!freopen("/dev/null", "w", stdout) || atexit(say_count) != 0)
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No larger than it must be, so that reading past its end is noticed. */
    struct buffer input = {xcalloc(size + 1, 1), size, size + 1};
    for (size_t i = 0; i < size; i++)
        input.data[i] = (char)data[i];
    scratch_enter();
    if (chosen->run(&input)) {
        accepted_inputs++;
        kept[crc32(0, data, (uInt)size) % sizeof(kept)] = 1;
    }
    scratch_clear();
    if (fchdir(starting_folder) < 0)
        abort();
    buffer_free(&input);
    return 0;
}
