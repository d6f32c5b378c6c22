/* Finds the GPUs that a rank sees, and assigns them to the ranks of a node. */
#include "comm/gpus.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A node has far fewer GPUs than this, even if each is divided into instances. */
enum { MAX_NODE_GPUS = 255 };

/* ---- What a rank sees ---- */

/* The FNV-1a hash, which turns a UUID into an identity. */
static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ (unsigned char)text[k]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Lists the GPUs' device files that this process may open. access() obeys a cgroup's rules for
 * devices, and unlike open() it does not wake the GPU. */
static void find_device_files(const char *folder, hs_visible_gpus *files)
{
    for (int minor = 0; minor < HS_MAX_VISIBLE_GPUS; minor++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/nvidia%d", folder, minor);
        if (access(path, R_OK | W_OK) == 0)
            files->identities[files->count++] = (uint64_t)minor;
    }
}

void hs_find_visible_gpus(const char *listed, const char *device_folder, hs_visible_gpus *visible)
{
    hs_visible_gpus files = {0};
    find_device_files(device_folder, &files);
    *visible = listed ? (hs_visible_gpus){0} : files;
    /* CUDA ends the list at a negative number, and so does this loop. */
    while (listed && *listed && *listed != '-' && visible->count < HS_MAX_VISIBLE_GPUS) {
        size_t length = strcspn(listed, ",");
        char *end = NULL;
        unsigned long number = strtoul(listed, &end, 10);
        bool has_file = end == listed + length && number < (unsigned long)files.count;
        visible->identities[visible->count++] =
            has_file ? files.identities[number] : hash_of(listed, length);
        listed += length + (listed[length] == ',');
    }
}

/* ---- Assigning ---- */

/* A GPU that the search has reached: `rank` sees it as its GPU `number`, and could move to it. */
typedef struct {
    uint64_t identity;
    int rank, number;
    int load; /* how many ranks have chosen it */
} candidate;

typedef struct {
    candidate found[MAX_NODE_GPUS];
    int count;
} search;

static candidate *find_candidate(search *state, uint64_t identity)
{
    for (int k = 0; k < state->count; k++) {
        if (state->found[k].identity == identity)
            return &state->found[k];
    }
    return NULL;
}

static void add_candidates(search *state, const hs_visible_gpus *ranks, int rank)
{
    for (int k = 0; k < ranks[rank].count && state->count < MAX_NODE_GPUS; k++) {
        if (!find_candidate(state, ranks[rank].identities[k]))
            state->found[state->count++] = (candidate){ranks[rank].identities[k], rank, k, 0};
    }
}

/* Adds one rank along an augmenting path, as in algorithms for optimal semi-matchings. A
 * breadth-first search visits the new rank's GPUs, then those to which their present users could
 * move, and so on. The least loaded GPU that it finds gains a rank, and each rank on the path to it
 * moves one step, which frees a place for the new rank. */
static void assign_one(hs_visible_gpus *ranks, int new_rank)
{
    search state = {0};
    add_candidates(&state, ranks, new_rank);
    const candidate *best = state.found;
    for (candidate *gpu = state.found; gpu < state.found + state.count; gpu++) {
        for (int rank = 0; rank < new_rank; rank++) {
            if (ranks[rank].count == 0 ||
                ranks[rank].identities[ranks[rank].chosen] != gpu->identity)
                continue;
            gpu->load++;
            add_candidates(&state, ranks, rank);
        }
        best = gpu->load < best->load ? gpu : best;
    }
    while (best->rank != new_rank) {
        hs_visible_gpus *mover = &ranks[best->rank];
        uint64_t vacated = mover->identities[mover->chosen];
        mover->chosen = best->number;
        best = find_candidate(&state, vacated);
    }
    ranks[new_rank].chosen = best->number;
}

void hs_assign_gpus(hs_visible_gpus *ranks, int rank_count)
{
    for (int rank = 0; rank < rank_count; rank++) {
        ranks[rank].chosen = rank;
        if (ranks[rank].count > 0)
            assign_one(ranks, rank);
    }
}

int hs_count_gpu_ranks(const hs_visible_gpus *ranks, int rank_count, int rank)
{
    const hs_visible_gpus *own = &ranks[rank];
    int count = 0;
    for (const hs_visible_gpus *other = ranks; other < ranks + rank_count; other++)
        count += own->count == 0 || other->count == 0 ||
                 other->identities[other->chosen] == own->identities[own->chosen];
    return count;
}
