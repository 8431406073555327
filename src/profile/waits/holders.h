/* Chooses the process at the other end of a pipe or a socket, among all that have that end open. */
#pragma once

#include "profile/waits/answers.h"

end_search find_pipe_holder;
/*
 * Looks for the holder of the socket with this inode. For a wait of the kind WAIT_PIPE it also looks outside the job,
 * and sets the target and the interest. It returns as an end_search does.
 */
bool find_socket_holder(struct query *query, uint64_t inode, double since, struct other_end *end);
