/* The messages that a recorder sends to its supervisors. */
#pragma once

#define RECORDER_PROCESS_NAME "jobmeter-rec"
#define RECORDER_MESSAGE_SIZE 4096
#define RECORDER_REPEAT_SECONDS 1.0

/* This is the first byte of each message to the supervisor, which sends only copies of its struct job. */
enum recorder_message_type {
    RECORDER_READY = 'R',     /* The baselines are taken. The run's folder follows. */
    RECORDER_SEALED = 'S',    /* The rank's end is recorded. It is repeated while the rank waits for the next round. */
    RECORDER_TEXT = 'T',      /* What follows is for stderr. */
    RECORDER_REPORTING = 'P', /* All other ranks are over, and the report is being made. */
    RECORDER_MOVED = 'M',     /* Another run took the run's folder while it was pending. Its new one follows. */
    RECORDER_SPOOLED = 'Q',   /* It replaces READY and MOVED for a spooled run; see spool_message.h. */
    RECORDER_FILE = 'F',      /* The round's finished recording comes with it, as a descriptor. */
    RECORDER_RELAY = 'Y',     /* A socket comes with it, on which the profiler wants to be served; see relay.h. */
    RECORDER_STOP = 'H',      /* The job hangs, and is to be ended. */
    RECORDER_LAST_ROUND = 'L',
    RECORDER_DONE = 'D',
};
