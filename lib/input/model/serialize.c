/* Serializes file metadata by a walk over all its pointers. */
#include "input/model/serialize.h"

#include <stdlib.h>

/* One walk serves both directions, so that they cannot disagree. `pointer` is the address of a
 * pointer. Packing appends the bytes that it points to, and unpacking points it at those bytes in
 * the buffer. A structure travels with the sender's pointers in it, which tell the receiver only
 * whether they were NULL. Every item is padded to 8 bytes, which keeps the next one aligned. */
static void transfer(hs_metadata_buffer *buffer, void *pointer, int64_t bytes)
{
    char *target = NULL;
    memcpy((void *)&target, pointer, sizeof target);
    if (!target || buffer->failed)
        return;
    int64_t padded = (bytes + 7) & ~INT64_C(7);
    if (buffer->unpacking) {
        target = buffer->bytes + buffer->used;
        memcpy(pointer, (void *)&target, sizeof target);
    } else if (bytes > 0) {
        if (buffer->used + padded > buffer->capacity) {
            int64_t capacity = 2 * (buffer->used + padded);
            char *grown = realloc(buffer->bytes, (size_t)capacity);
            buffer->failed = !grown;
            if (!grown)
                return;
            buffer->bytes = grown;
            buffer->capacity = capacity;
        }
        memcpy(buffer->bytes + buffer->used, target, (size_t)bytes);
        memset(buffer->bytes + buffer->used + bytes, 0, (size_t)(padded - bytes));
    }
    buffer->used += padded;
}

#define TRANSFER(buffer, pointer, count) \
    transfer(buffer, (void *)&(pointer), (int64_t)(count) * (int64_t)sizeof(__typeof__(*(pointer))))

static void transfer_text(hs_metadata_buffer *buffer, const char **text)
{
    if (*text)
        TRANSFER(buffer, *text,
                 strlen(buffer->unpacking ? buffer->bytes + buffer->used : *text) + 1);
}

static void transfer_dataset(hs_metadata_buffer *buffer, hs_dataset *dataset)
{
    transfer_text(buffer, &dataset->origin);
    transfer_text(buffer, &dataset->path);
    transfer_text(buffer, &dataset->file);
    transfer_text(buffer, &dataset->storage);
    TRANSFER(buffer, dataset->extent, dataset->axes);
    TRANSFER(buffer, dataset->limit, dataset->axes);
    TRANSFER(buffer, dataset->chunk, dataset->axes);
    transfer(buffer, (void *)&dataset->fill, dataset->record.size);
    TRANSFER(buffer, dataset->filters, dataset->filter_count);
    TRANSFER(buffer, dataset->record.fields, dataset->record.field_count);
    for (int32_t k = 0; k < dataset->record.field_count; k++) {
        hs_field *field = &dataset->record.fields[k];
        transfer_text(buffer, &field->name);
        transfer_text(buffer, &field->type_name);
        TRANSFER(buffer, field->extent, field->axes);
        TRANSFER(buffer, field->strides, field->axes);
    }
    TRANSFER(buffer, dataset->mappings, dataset->mapping_count);
    for (int32_t k = 0; k < dataset->mapping_count; k++) {
        hs_virtual_mapping *mapping = &dataset->mappings[k];
        if (mapping->first_with_source == k) {
            TRANSFER(buffer, mapping->source, 1);
            transfer_dataset(buffer, mapping->source);
        }
        mapping->source = dataset->mappings[mapping->first_with_source].source;
        TRANSFER(buffer, mapping->axes, dataset->axes);
        TRANSFER(buffer, mapping->source_start, mapping->source->axes);
    }
    dataset->source = NULL;
}

static void transfer_object(hs_metadata_buffer *buffer, hs_file_object *object)
{
    transfer_text(buffer, &object->path);
    transfer_text(buffer, &object->problem);
    transfer_text(buffer, &object->warning);
    TRANSFER(buffer, object->attributes, object->attribute_count);
    for (int32_t k = 0; k < object->attribute_count; k++) {
        hs_attribute_value *value = &object->attributes[k];
        transfer_text(buffer, &value->name);
        transfer_text(buffer, &value->unusable);
        TRANSFER(buffer, value->extent, value->axes);
        transfer(buffer, (void *)&value->elements, value->count * value->size + 1);
    }
    TRANSFER(buffer, object->dimensions, object->dataset.axes);
    for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++) {
        transfer_text(buffer, &object->dimensions[axis].name);
        transfer_text(buffer, &object->dimensions[axis].path);
    }
    transfer_dataset(buffer, &object->dataset);
    TRANSFER(buffer, object->related, object->related_count);
    if (object->strings)
        TRANSFER(buffer, object->strings,
                 hs_product(object->dataset.extent, object->dataset.axes) * object->string_size);
}

static hs_file_metadata *transfer_file(hs_metadata_buffer *buffer, hs_file_metadata *metadata)
{
    TRANSFER(buffer, metadata, 1);
    transfer_text(buffer, &metadata->file);
    TRANSFER(buffer, metadata->objects, metadata->object_count);
    for (int32_t k = 0; k < metadata->object_count; k++)
        transfer_object(buffer, &metadata->objects[k]);
    TRANSFER(buffer, metadata->match_starts, metadata->pattern_count + 1);
    TRANSFER(buffer, metadata->matches, metadata->match_starts[metadata->pattern_count]);
    TRANSFER(buffer, metadata->others, metadata->other_count);
    for (int32_t k = 0; k < metadata->other_count; k++)
        transfer_text(buffer, &metadata->others[k]);
    return metadata;
}

bool hs_metadata_pack(hs_metadata_buffer *buffer, hs_file_metadata *metadata)
{
    transfer_file(buffer, metadata);
    return !buffer->failed || hs_fail("out of memory for the catalogue of the inputs");
}

hs_file_metadata *hs_metadata_unpack(hs_metadata_buffer *buffer)
{
    buffer->unpacking = true;
    return transfer_file(buffer, (hs_file_metadata *)(buffer->bytes + buffer->used));
}
