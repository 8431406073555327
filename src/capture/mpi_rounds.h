/* No launcher lets a rank call MPI_Init a second time, so jobmeter cannot repeat an MPI program under one. */
#pragma once

#include "capture/launch/launch.h"

#define MPI_ROUNDS_ADVICE                                                                                             \
    "On one node, put jobmeter first: jobmeter run --rounds N -- mpirun ... On several, start the launcher once for " \
    "each round. A Python script can repeat within one interpreter: mpirun jobmeter perun monitor --rounds N SCRIPT."

bool launch_serves_mpi(const struct launch *launch);
/* Returns whether the command's program is linked with an MPI library. A script that starts one does not show. */
bool command_is_mpi_program(char *const *command);
