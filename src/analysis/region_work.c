/* Each rank's useful time, from the regions that the job has marked. They may nest, and only a name tells a wait from
 * work. So of the ways to add them up, the one that looks most even counts: an imbalance is never made up. */
#include "analysis/balance.h"
#include "base/text_index.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Marked work tells nothing if it is a small part of the run, and neither does a region around all of it. */
#define MIN_MARKED_SHARE 0.3
#define WHOLE_RUN_SHARE 0.9
#define EVEN 0.95

enum {
    ANY_WORK = 1,
    COMMON_WORK = 2, /* Every rank enters it. */
    ANY_WAIT = 4,
    LONGEST_WAIT = 8,
};

struct named_region {
    const char *name;
    double mean, most;
    size_t ranks;
    int kinds;
};

struct named_regions {
    ARRAY(struct named_region) all;
    struct text_index places;
};

static bool names_a_wait(const char *name)
{
    static const char *const parts[] = {"wait",      "barrier",    "allreduce",  "all_reduce", "all-reduce",
                                        "allgather", "all_gather", "alltoall",   "bcast",      "broadcast",
                                        "exchange",  "communicat", "synchroniz", "synchronis"};
    static const char *const words[] = {"mpi", "nccl", "comm", "comms", "sync", "halo", "send", "recv", "idle"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (const char *at = name; (at = strcasestr(at, words[i])); at++)
            if ((at == name || !isalpha((unsigned char)at[-1])) && !isalpha((unsigned char)at[strlen(words[i])]))
                return true;
    return false;
}

static struct named_region *region_named(struct named_regions *regions, const char *name)
{
    size_t place = text_index_add(&regions->places, name, regions->all.count);
    if (place == regions->all.count)
        *ARRAY_PUSH(regions->all) = (struct named_region){name};
    return &regions->all.items[place];
}

/* It is as long on every rank, and so long that it must hold a shorter one, or all of the run. */
static bool is_wrapper(const struct named_regions *regions, const struct named_region *region, double wall_seconds)
{
    double inner = 0;
    ARRAY_EACH (other, regions->all)
        if (other->mean < EVEN * region->mean)
            inner = fmax(inner, other->mean);
    return region->mean >= EVEN * region->most &&
           (region->mean >= WHOLE_RUN_SHARE * wall_seconds || region->mean + inner > wall_seconds);
}

static void classify(struct named_regions *regions, const struct loads *loads, double wall_seconds)
{
    ARRAY_EACH (rank, loads->ranks) {
        ARRAY_EACH (entry, rank->regions) {
            struct named_region *region = region_named(regions, entry->name);
            double seconds = fmax(entry->seconds, 0);
            region->mean += seconds / (double)loads->ranks.count;
            region->most = fmax(region->most, seconds);
            region->ranks++;
        }
    }
    struct named_region *longest_wait = NULL;
    ARRAY_EACH (region, regions->all) {
        if (names_a_wait(region->name)) {
            region->kinds = ANY_WAIT;
            longest_wait = longest_wait && longest_wait->mean >= region->mean ? longest_wait : region;
        } else if (!is_wrapper(regions, region, wall_seconds)) {
            region->kinds = ANY_WORK | (region->ranks == loads->ranks.count ? COMMON_WORK : 0);
        }
    }
    if (longest_wait)
        longest_wait->kinds |= LONGEST_WAIT;
}

/* Gives none unless every rank has a region of this kind: a program may mark on rank 0 alone. */
static struct workloads by_kind(struct named_regions *regions, int kind, const struct loads *loads, double wall_seconds)
{
    size_t count = loads->ranks.count;
    struct workloads work = {xcalloc(count, sizeof(double)), count, .basis = BASIS_REGIONS, .unit = UNIT_SECONDS};
    bool all_have_one = true;
    for (size_t i = 0; i < count; i++) {
        const struct rank_load *rank = &loads->ranks.items[i];
        double seconds = NAN, scale = extent_scale(rank->extent, wall_seconds);
        ARRAY_EACH (entry, rank->regions)
            if (region_named(regions, entry->name)->kinds & kind)
                seconds = fmax(seconds, 0) + fmax(entry->seconds, 0);
        all_have_one &= !isnan(seconds) || isnan(scale);
        work.of[i] = (kind >= ANY_WAIT ? fmax(rank->extent.seconds - seconds, 0) : seconds) * scale;
    }
    workloads_measure(&work);
    work.busy_share = fmin(work.most / wall_seconds, 1);
    if (all_have_one && work.busy_share >= MIN_MARKED_SHARE)
        return work;
    free(work.of);
    return (struct workloads){0};
}

static struct workloads one_of(struct workloads a, struct workloads b, bool wants_even)
{
    bool is_b = !a.of || (b.of && (workloads_balance(&b) > workloads_balance(&a)) == wants_even);
    free(is_b ? a.of : b.of);
    return is_b ? b : a;
}

struct workloads workloads_by_regions(const struct loads *loads, double wall_seconds)
{
    struct named_regions regions = {0};
    classify(&regions, loads, wall_seconds);
    struct workloads work = one_of(by_kind(&regions, ANY_WORK, loads, wall_seconds),
                                   by_kind(&regions, COMMON_WORK, loads, wall_seconds), true);
    struct workloads rest = one_of(by_kind(&regions, ANY_WAIT, loads, wall_seconds),
                                   by_kind(&regions, LONGEST_WAIT, loads, wall_seconds), true);
    free(regions.all.items);
    text_index_free(&regions.places);
    /* Either the work or the waits may be marked only in part. */
    return one_of(work, rest, false);
}
