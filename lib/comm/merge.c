/* Merges the ranks' accumulators with MPI_Reduce, a segment at a time. */
#include "comm/group.h"

/* MPI's own operation for a fold of one word, or MPI_OP_NULL. */
static MPI_Op built_in_operation(const hs_fold *fold)
{
    switch (fold->kind) {
    case HS_FOLD_COUNT:
    case HS_FOLD_SUM_INT:
    case HS_FOLD_SUM_FLOAT:
        return MPI_SUM;
    case HS_FOLD_MAX:
    case HS_FOLD_MIN:
        return MPI_MAX;
    default:
        return MPI_OP_NULL;
    }
}

/* `words` may be in a GPU's memory. */
static void reduce(hs_comm *comm, void *words, int64_t count, MPI_Datatype type, MPI_Op operation)
{
    /* Only the root receives, yet Open MPI's CUDA layer asks on every rank where the receive buffer
     * lies: it refuses NULL, and copies a device's memory out and back. */
    uint64_t nowhere = 0;
    bool root = comm->place.rank == 0;
    MPI_Reduce(root ? MPI_IN_PLACE : words, root ? words : &nowhere, (int)count, type, operation, 0,
               comm->ranks);
}

static void merge_plane(hs_comm *comm, const hs_fold *fold, uint64_t *words, int64_t cells)
{
    /* Not MPI_UNSIGNED_LONG, which Open MPI compared as signed before 4.1.5. */
    MPI_Datatype type = fold->kind == HS_FOLD_SUM_FLOAT ? MPI_DOUBLE : MPI_UINT64_T;
    for (int64_t done = 0; done < cells; done += HS_SEGMENT_WORDS)
        reduce(comm, words + done, hs_min(cells - done, HS_SEGMENT_WORDS), type,
               built_in_operation(fold));
}

/* MPI gives an operation no context, but runs it in the thread that waits for the reduction. */
static _Thread_local const hs_fold *fold_in_transit;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void merge_cells(void *from, void *into, int *cells, MPI_Datatype *type)
{
    (void)type;
    const hs_fold *fold = fold_in_transit;
    int64_t words = hs_fold_words(fold);
    for (int64_t at = 0; at < *cells * words; at += words)
        hs_fold_merge(fold, (uint64_t *)into + at, 1, (const uint64_t *)from + at, 1);
}

/* A fold of several words travels with each cell's words together, as MPI may cut between cells. */
static void merge_planes(hs_comm *comm, const hs_fold *fold, uint64_t *planes, int64_t cells)
{
    int words = hs_fold_words(fold);
    MPI_Datatype cell_type = MPI_DATATYPE_NULL;
    MPI_Op operation = MPI_OP_NULL;
    MPI_Type_contiguous(words, MPI_UINT64_T, &cell_type);
    MPI_Type_commit(&cell_type);
    MPI_Op_create(merge_cells, true, &operation);
    fold_in_transit = fold;

    int64_t step = HS_SEGMENT_WORDS / words;
    for (int64_t done = 0; done < cells; done += step) {
        int64_t count = hs_min(cells - done, step);
        for (int word = 0; word < words; word++)
            for (int64_t cell = 0; cell < count; cell++)
                comm->segment[cell * words + word] = planes[word * cells + done + cell];
        reduce(comm, comm->segment, count, cell_type, operation);
        for (int word = 0; word < words && comm->place.rank == 0; word++)
            for (int64_t cell = 0; cell < count; cell++)
                planes[word * cells + done + cell] = comm->segment[cell * words + word];
    }
    MPI_Op_free(&operation);
    MPI_Type_free(&cell_type);
}

bool hs_comm_merges_on_device(const hs_comm *comm, const hs_reducer *reducer)
{
    bool on_device = comm->place.cuda_aware && comm->place.ranks > 1;
    for (int k = 0; k < reducer->fold_count; k++)
        on_device = on_device && built_in_operation(&reducer->folds[k]) != MPI_OP_NULL;
    return on_device;
}

void hs_comm_merge(hs_comm *comm, const hs_reducer *reducer, const hs_state *state, bool shared)
{
    if (comm->place.ranks == 1 || state->cells == 0)
        return;
    hs_comm_meet(comm);
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        uint64_t *planes = state->words + fold->word * state->cells;
        if (built_in_operation(fold) != MPI_OP_NULL)
            merge_plane(comm, fold, planes, state->cells);
        else
            merge_planes(comm, fold, planes, state->cells);
    }
    /* MPI_Allreduce need not give every rank the same rounding. */
    if (shared)
        hs_comm_broadcast(comm, state->words,
                          state->cells * reducer->words * (int64_t)sizeof *state->words);
}
