/*
 * The profile of a made-up training job, at 10 Hz in slices of 5 s.
 *
 * A main thread and 8 loader workers spend their time in 2,000 places each, the first of which are the most likely.
 * Their stacks have 30 Python frames and 10 native ones. 30 more threads sleep for good, in thread_idles().
 *
 * If it is endless, a tenth of the samples have a stack or a target that never comes again, and each slice has three
 * threads that then end. From the last hour of the first day on, the main thread spends a tenth of its time in late().
 */
#pragma once

#include "store/writer.h"

void long_profile_add_until(struct writer *writer, double seconds, bool is_endless);
/* Starts the profile of another recording, whose threads are of this rank. */
void long_profile_begin_again(unsigned rank);
