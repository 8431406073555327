/* What the errors that NVIDIA's driver reports by number mean for a job, after the actions in NVIDIA's Xid catalogue.
 */
#pragma once

/* These go from the mildest to the worst. */
enum xid_kind {
    XID_HARMLESS,
    XID_OF_PROGRAM,
    XID_UNLISTED,
    XID_STOPS_WORK, /* It is enough to start the program again. */
    XID_NEEDS_RESET,
    XID_SPOILS_RESULTS,
};

struct xid_meaning {
    enum xid_kind kind;
    const char *words; /* It is NULL for the rare ones. */
};

struct xid_meaning xid_meaning(int number);
