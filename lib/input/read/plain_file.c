/* Describes the records as a contiguous dataset, so that the readers need no case for them. */
#include "input/read/plain_file.h"

#include "input/read/storage.h"

typedef struct {
    hs_field field;
    hs_dataset dataset;
    hs_piece piece;
    int64_t piece_starts[2];
} plain_dataset;

hs_storage *hs_plain_storage(hs_sources *sources, hs_file *file, int64_t address,
                             const hs_array *array)
{
    plain_dataset *plain = HS_NEW(&sources->arena, plain_dataset, 1);
    if (!plain)
        return NULL;
    const hs_shape *shape = &array->shape;
    plain->field = (hs_field){
        .name = "", .type_name = "", .parent = HS_NONE, .type = array->type, .size = array->size};
    plain->dataset = (hs_dataset){
        .origin = file->name,
        .file = file->name,
        .path = array->name,
        .layout_class = HS_CONTIGUOUS,
        .axes = shape->axes,
        .extent = shape->extent,
        .record = hs_plain_record(&plain->field),
        .stored_bytes = hs_product(shape->extent, shape->axes) * array->size,
        .address = address,
    };
    plain->piece.dataset = &plain->dataset;
    plain->piece_starts[1] = shape->extent[0];
    hs_storage_layout layout = {.name = array->name,
                                .shape = *shape,
                                .record_size = array->size,
                                .piece_count = 1,
                                .piece_starts = plain->piece_starts};
    hs_storage *storage = hs_storage_create(sources, &layout, &plain->piece);
    if (!storage)
        return NULL;
    plain->dataset.source->file = file;
    storage->layout.path = "direct, from scratch";
    return storage;
}
