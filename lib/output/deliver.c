/* A k-way merge of a store's blocks by position, as in an external merge sort.
 *
 * A block is open from when its first run is reached until its last run is taken. Each open block
 * has a cursor with a read-ahead buffer, and these buffers divide a bounded amount of memory. A
 * binary heap finds the cursor whose run comes next. Rows are gathered into a batch, which goes to
 * the receiver when it is full. */
#include "output/deliver.h"

#include "base/memory.h"
#include "output/blocks.h"
#include "output/journal.h"

#define BATCH_BYTES HS_MIB /* A batch is small enough to be still in cache when it is written. */
/* A run this long that is already in memory goes to the receiver without a copy. */
#define LONG_RUN_BYTES (128 * HS_KIB)
#define STRIP_BYTES (64 * HS_KIB) /* Columns are interleaved in strips of this size. */
#define MIN_TOTAL_READAHEAD_BYTES (2 * HS_MIB)
#define MAX_CURSOR_READAHEAD_BYTES (64 * HS_KIB)

typedef struct cursor {
    const hs_stored_block *block;
    int64_t rows_taken, runs_read;
    /* The next rows, in the block's own memory or in `readahead`. It is NULL if none are in
     * memory. */
    const char *rows;
    int64_t rows_buffered;
    const hs_run *run, *runs_end; /* the runs that have been read ahead and not yet taken */
    struct cursor *next_idle;
    hs_run readahead[]; /* space for `readahead_runs` runs, then `readahead_rows` rows */
} cursor;

typedef struct {
    int64_t position;
    cursor *cursor;
} heap_entry;

typedef struct {
    const hs_store *store;
    int first_column, width;
    int64_t size, row_bytes;
    int64_t first_row; /* rows before this one are skipped */
    hs_receiver receiver;
    void *context;

    int64_t readahead_runs, readahead_rows, cursor_bytes;
    char *unused_cursors;
    cursor *idle_cursors;
    heap_entry *heap;
    int64_t open_blocks;

    char *strip, *batch;
    int64_t strip_rows, batch_capacity, batch_rows;
    int64_t batch_start; /* the index of the batch's first row in the whole result */
    int64_t band_end;
} delivery;

/* ---- Reading a block ---- */

/* Copies consecutive elements to every `stride`-th byte. It is inlined with constant sizes, so that
 * each memcpy becomes one move. */
HS_INLINE void scatter_elements(char *to, int64_t stride, const char *from, int64_t count,
                                int64_t size)
{
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * stride, from + k * size, (size_t)size);
}

static void scatter(char *to, int64_t stride, const char *from, int64_t count, int64_t size)
{
    if (size == 8)
        scatter_elements(to, stride, from, count, 8);
    else if (size == 4)
        scatter_elements(to, stride, from, count, 4);
    else if (size == 2)
        scatter_elements(to, stride, from, count, 2);
    else if (size == 1)
        scatter_elements(to, stride, from, count, 1);
    else
        scatter_elements(to, stride, from, count, size);
}

/* Copies the cursor's next rows, with their columns side by side. */
static bool fetch_rows(const delivery *state, const cursor *at, int64_t rows, char *to)
{
    const hs_spill_buffer *buffer = &state->store->buffer;
    int64_t start = hs_column_address(state->store, at->block, state->first_column) +
                    at->rows_taken * state->size;
    if (state->width == 1)
        return hs_spill_buffer_read(buffer, start, to, rows * state->size);
    for (int64_t done = 0; done < rows; done += state->strip_rows) {
        int64_t count = hs_min(rows - done, state->strip_rows);
        for (int column = 0; column < state->width; column++) {
            int64_t address = start + (column * at->block->rows + done) * state->size;
            const char *strip = hs_spill_buffer_view(buffer, address, count * state->size);
            if (!strip && !hs_spill_buffer_read(buffer, address, state->strip, count * state->size))
                return false;
            scatter(to + done * state->row_bytes + column * state->size, state->row_bytes,
                    strip ? strip : state->strip, count, state->size);
        }
    }
    return true;
}

static bool read_rows_ahead(const delivery *state, cursor *at)
{
    char *readahead = (char *)(at->readahead + state->readahead_runs);
    at->rows = readahead;
    at->rows_buffered = hs_min(at->block->rows - at->rows_taken, state->readahead_rows);
    return fetch_rows(state, at, at->rows_buffered, readahead);
}

static bool read_runs_ahead(const delivery *state, cursor *at)
{
    int64_t runs = hs_column_address(state->store, at->block, state->store->options.column_count);
    int64_t address = runs + at->runs_read * (int64_t)sizeof(hs_run);
    int64_t count = hs_min(at->block->run_count - at->runs_read, state->readahead_runs);
    at->run = at->readahead;
    at->runs_end = at->readahead + count;
    at->runs_read += count;
    return hs_spill_buffer_read(&state->store->buffer, address, at->readahead,
                                count * (int64_t)sizeof(hs_run));
}

/* ---- Passing rows to the receiver ---- */

static bool send_rows(delivery *state, const void *data, int64_t rows)
{
    int64_t offset = state->batch_start * state->row_bytes;
    state->batch_start += rows;
    return rows == 0 || state->receiver(state->context, offset, data, rows * state->row_bytes);
}

static bool flush(delivery *state)
{
    int64_t rows = state->batch_rows;
    state->batch_rows = 0;
    return send_rows(state, state->batch, rows);
}

/* Moves on to the band that holds `position`. If other ranks' rows lie between this band's rows and
 * the batch so far, the batch is sent first. */
static bool enter_band(delivery *state, int64_t position)
{
    const hs_store *store = state->store;
    int64_t band = hs_band_of(store, position);
    state->band_end =
        store->options.bands > 1 ? (band + 1) * store->options.band_length : INT64_MAX;
    if (hs_band_start(store, band) == state->batch_start + state->batch_rows)
        return true;
    bool ok = flush(state);
    state->batch_start = hs_band_start(store, band);
    return ok;
}

static void advance(const delivery *state, cursor *at, int64_t rows)
{
    at->rows_taken += rows;
    at->rows_buffered = hs_max(at->rows_buffered - rows, 0);
    at->rows = at->rows_buffered ? at->rows + rows * state->row_bytes : NULL;
}

/* Moves up to *rows of the cursor's next rows towards the receiver, and sets *rows to the number
 * that it moved. */
static bool move_rows(delivery *state, cursor *at, int64_t *rows)
{
    if (state->batch_start < state->first_row) {
        *rows = hs_min(*rows, state->first_row - state->batch_start);
        state->batch_start += *rows;
        return true;
    }
    if (*rows <= at->rows_buffered && *rows * state->row_bytes >= LONG_RUN_BYTES)
        return flush(state) && send_rows(state, at->rows, *rows);
    if (state->batch_rows == state->batch_capacity && !flush(state))
        return false;
    if (!at->rows && *rows < state->readahead_rows && !read_rows_ahead(state, at))
        return false;
    char *to = state->batch + state->batch_rows * state->row_bytes;
    *rows = hs_min(*rows, state->batch_capacity - state->batch_rows);
    *rows = at->rows ? hs_min(*rows, at->rows_buffered) : *rows;
    state->batch_rows += *rows;
    if (!at->rows)
        return fetch_rows(state, at, *rows, to);
    memcpy(to, at->rows, (size_t)(*rows * state->row_bytes));
    return true;
}

static bool take_rows(delivery *state, cursor *at, int64_t rows)
{
    for (int64_t count = 0; (count = rows) > 0; rows -= count) {
        if (!move_rows(state, at, &count))
            return false;
        advance(state, at, count);
    }
    return true;
}

/* Takes the cursor's runs that come before `limit`, of which there is at least one. */
static bool take_runs(delivery *state, cursor *at, int64_t limit)
{
    if (at->block->last < limit)
        return take_rows(state, at, at->block->rows - at->rows_taken);
    int64_t rows = 0;
    do {
        if (at->run == at->runs_end && !read_runs_ahead(state, at))
            return false;
        for (; at->run < at->runs_end && at->run->position < limit; at->run++)
            rows += at->run->rows;
    } while (at->run == at->runs_end);
    return take_rows(state, at, rows);
}

/* ---- Merging ---- */

static cursor *open_block(delivery *state, const hs_stored_block *block)
{
    cursor *at = state->idle_cursors;
    if (at) {
        state->idle_cursors = at->next_idle;
    } else {
        at = (cursor *)state->unused_cursors;
        state->unused_cursors += state->cursor_bytes;
    }
    *at = (cursor){.block = block};
    int64_t address = hs_column_address(state->store, block, state->first_column);
    if (state->width == 1)
        at->rows = hs_spill_buffer_view(&state->store->buffer, address, block->rows * state->size);
    at->rows_buffered = at->rows ? block->rows : 0;
    return at;
}

static void sift_up(heap_entry *heap, int64_t hole, heap_entry entry)
{
    for (; hole > 0 && heap[(hole - 1) / 2].position > entry.position; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = entry;
}

/* Removes the least entry, as in bottom-up heapsort: the hole sinks to a leaf, and the last entry
 * rises from there. That saves comparisons, since the last entry usually belongs near the
 * bottom. */
static heap_entry pop(heap_entry *heap, int64_t count)
{
    heap_entry top = heap[0];
    int64_t hole = 0;
    for (int64_t child = 1; child < count - 1; child = 2 * hole + 1) {
        child += heap[child + 1].position < heap[child].position;
        heap[hole] = heap[child];
        hole = child;
    }
    sift_up(heap, hole, heap[count - 1]);
    return top;
}

static bool merge(delivery *state)
{
    const hs_stored_block *unopened = state->store->blocks;
    const hs_stored_block *end = unopened + state->store->block_count;
    while (unopened < end || state->open_blocks > 0) {
        heap_entry next;
        if (state->open_blocks > 0 &&
            (unopened == end || state->heap[0].position < unopened->first)) {
            next = pop(state->heap, state->open_blocks--);
        } else {
            next = (heap_entry){unopened->first, open_block(state, unopened)};
            unopened++;
        }
        if (next.position >= state->band_end && !enter_band(state, next.position))
            return false;
        int64_t limit = hs_min(state->band_end, unopened < end ? unopened->first : INT64_MAX);
        limit = hs_min(limit, state->open_blocks > 0 ? state->heap[0].position : INT64_MAX);

        cursor *at = next.cursor;
        if (!take_runs(state, at, hs_max(limit, next.position + 1)))
            return false;
        if (at->rows_taken < at->block->rows) {
            sift_up(state->heap, state->open_blocks++, (heap_entry){at->run->position, at});
        } else {
            at->next_idle = state->idle_cursors;
            state->idle_cursors = at;
        }
    }
    return flush(state);
}

/* Returns an upper bound on the blocks that are open at once. When a block opens, all open ones lie
 * between it and the earliest block whose last run is not before it. */
static int64_t most_open_blocks(const hs_store *store)
{
    int64_t most = 1;
    for (int64_t block = 0, earliest = 0; block < store->block_count; block++) {
        while (store->blocks[earliest].last < store->blocks[block].first)
            earliest++;
        most = hs_max(most, block - earliest + 1);
    }
    return most;
}

static int64_t round_to_cache_lines(int64_t bytes)
{
    return hs_ceil_div(bytes, 64) * 64;
}

static bool lay_out_workspace(delivery *state)
{
    hs_spill_pool *pool = state->store->buffer.pool;
    int64_t cursors = most_open_blocks(state->store);
    int64_t total_readahead =
        hs_max(hs_spill_pool_readahead_bytes(pool), MIN_TOTAL_READAHEAD_BYTES);
    int64_t readahead = hs_min(hs_max(total_readahead / cursors, 128), MAX_CURSOR_READAHEAD_BYTES);
    state->readahead_runs = readahead / 2 / (int64_t)sizeof(hs_run);
    state->readahead_rows = readahead / 2 / state->row_bytes;
    state->cursor_bytes = round_to_cache_lines((int64_t)sizeof(cursor) + readahead);
    state->batch_capacity = hs_max(BATCH_BYTES / state->row_bytes, 1);
    state->strip_rows = hs_max(STRIP_BYTES / state->size, 1);

    int64_t batch_bytes = round_to_cache_lines(hs_max(BATCH_BYTES, state->row_bytes));
    int64_t strip_bytes = round_to_cache_lines(hs_max(STRIP_BYTES, state->size));
    int64_t heap_bytes = round_to_cache_lines(cursors * (int64_t)sizeof(heap_entry));
    int64_t bytes = batch_bytes + strip_bytes + heap_bytes + cursors * state->cursor_bytes;
    state->batch = hs_spill_pool_workspace(pool, bytes);
    if (!state->batch)
        return false;
    state->strip = state->batch + batch_bytes;
    state->heap = (heap_entry *)(state->strip + strip_bytes);
    state->unused_cursors = state->strip + strip_bytes + heap_bytes;
    return true;
}

bool hs_store_deliver_from(hs_store *store, int32_t first_column, int32_t width, int64_t first,
                           hs_receiver receiver, void *context)
{
    if (store->rows == 0 || width == 0 || store->options.sizes[first_column] == 0)
        return true;
    delivery state = {.store = store,
                      .first_column = first_column,
                      .width = width,
                      .size = store->options.sizes[first_column],
                      .row_bytes = (int64_t)store->options.sizes[first_column] * width,
                      .receiver = receiver,
                      .context = context,
                      .band_end = INT64_MIN};
    state.first_row = first / state.row_bytes;
    return lay_out_workspace(&state) && merge(&state);
}

bool hs_store_deliver(hs_store *store, int32_t first_column, int32_t width, hs_receiver receiver,
                      void *context)
{
    return hs_store_deliver_from(store, first_column, width, 0, receiver, context);
}

bool hs_deliver_result(const hs_result *result, int rank, hs_receiver receiver, void *context)
{
    if (result->journal)
        return hs_journal_deliver(result->journal, receiver, context);
    if (result->store)
        return hs_store_deliver(result->store, result->first_column, result->width, receiver,
                                context);
    int64_t bytes = hs_product(result->shape.extent, result->shape.axes) * result->size;
    return rank != 0 || receiver(context, 0, result->data, bytes);
}
