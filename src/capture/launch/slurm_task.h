/* A Slurm step's variables also reach commands that are none of its ranks. Slurm's task process tells them apart. */
#pragma once

#include <stdbool.h>

/* Returns whether this process is in a batch script, whose step variables are then those of the step that called
 * sbatch. */
bool slurm_task_is_batch_script(void);
/* Returns whether this command was typed into the shell of srun --pty, and so runs there alone. */
bool slurm_task_is_interactive(void);
