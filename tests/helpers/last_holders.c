/* Prints, for each thread of a recording whose last wait had a holder, its program and the holder's. */
#include "store/load.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    struct run run;
    struct error err;
    run_init(&run);
    if (argc != 2 || load_recording(&run, argv[1], NULL, &err) < 0)
        return 1;
    const struct profile *profile = &run.nodes.items->profile;
    const struct profile_dictionary *dictionary = &profile->dictionary;
    for (profile_id thread = 1; thread <= profile->last.count; thread++) {
        profile_id holder = profile_activity(dictionary, profile->last.items[thread - 1].activity)->holder;
        if (holder)
            printf("%s %s\n", profile_text(dictionary, profile_thread(dictionary, thread)->program),
                   profile_text(dictionary, profile_thread(dictionary, holder)->program));
    }
    run_free(&run);
    return 0;
}
