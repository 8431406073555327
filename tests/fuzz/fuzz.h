/* The fuzzer's targets. Each runs in an empty folder, and returns whether the product accepted the input. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "compat/perun/files/tree.h"

#include <stdbool.h>

#define HDF5_EDITS_SIZE 32

bool fuzz_recording(const struct buffer *input);
bool fuzz_blocks(const struct buffer *input);
bool fuzz_profile_blocks(const struct buffer *input);
bool fuzz_gpu_log_rows(const struct buffer *input);
bool fuzz_text_file(const struct buffer *input);
bool fuzz_pickle(const struct buffer *input);
bool fuzz_perun_json(const struct buffer *input);
bool fuzz_settings(const struct buffer *input);
bool fuzz_perun_ini(const struct buffer *input);
bool fuzz_git(const struct buffer *input);
bool fuzz_hdf5(const struct buffer *input);
bool fuzz_kernel(const struct buffer *input);
bool fuzz_kernel_line(const struct buffer *input);
bool fuzz_python(const struct buffer *input);
bool fuzz_scontrol(const struct buffer *input);
bool fuzz_agent(const struct buffer *input);
bool fuzz_prometheus(const struct buffer *input);
bool fuzz_fleet_hosts(const struct buffer *input);
bool fuzz_slurm_hosts(const struct buffer *input);

/* A block reaches to the next marker, and gets the size and checksums that fit. One of another version is kept. */
void repair_blocks(struct buffer *out, const char *data, const char *end);
/* Takes a tree that was read through the model and all the writers. */
void use_perun_tree(struct perun_node *app);
/* Returns whether `status` is a success. A refusal without a reason is a finding. */
bool accepted(int status, const struct error *err);

/* In an input of several files, each follows a line "--- NAME". */
struct part {
    char name[200];
    const char *data;
    size_t size;
};

/* Start `offset` at 0. */
bool next_part(const struct buffer *input, size_t *offset, struct part *part);
void scratch_enter(void);
/* Does nothing for a name that could lead out of the folder. */
void scratch_write(const char *name, const void *data, size_t size);
void scratch_clear(void);
