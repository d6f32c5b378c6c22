/* The pieces of a storage, whose datasets exist only while they are read.
 *
 * A dataset and its resources take ten times the memory of a piece that is closed. So pieces are
 * restored from their file's outline a few at a time, when a thread first needs one, and a pool
 * closes them again. A storage of few pieces keeps them open. */
#ifndef HS_INPUT_READ_PIECES_H
#define HS_INPUT_READ_PIECES_H

#include "input/model/convert.h"
#include "input/model/outline.h"
#include "input/read/source.h"

/* Its maker sets `metadata` and `object`, or else `dataset`. */
typedef struct {
    hs_dataset *dataset;             /* valid only while the piece is held */
    const hs_conversion *conversion; /* NULL if its records already have the storage's type */
    hs_file_metadata *metadata;
    hs_file_object *object;
} hs_piece;

typedef struct {
    hs_piece *items;
    struct hs_piece_batch *batches; /* NULL if the pieces stay open */
} hs_pieces;

/* Makes `count` items ready to be held. It is not thread-safe. */
bool hs_pieces_start(hs_sources *sources, hs_pieces *pieces, int32_t count);

/* Returns a piece with its dataset, or NULL for lack of memory. It stays open until its release. */
const hs_piece *hs_hold_piece(const hs_pieces *pieces, int32_t number);
void hs_release_piece(const hs_pieces *pieces, int32_t number);

#endif
