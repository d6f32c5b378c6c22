/* Serializes file metadata by a walk over all its pointers. */
#include "input/model/serialize.h"

#include <stdlib.h>

#include "base/integers.h"
#include "base/text_map.h"

/* One walk serves both directions, so that they cannot disagree. `pointer` is the address of a
 * pointer. Packing appends the bytes that it points to, and unpacking points it at those bytes in
 * the buffer. A structure travels with the sender's pointers in it, which tell the receiver only
 * whether they were NULL. Every item is padded to 8 bytes, which keeps the next one aligned. */
static void transfer(hs_metadata_buffer *buffer, void *pointer, int64_t bytes)
{
    char *target = NULL;
    memcpy((void *)&target, pointer, sizeof target);
    if (!target || (buffer->failed && !buffer->unpacking))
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

static struct hs_kept_part *slot_of(hs_metadata_keeper *keeper, const char *data, int64_t bytes)
{
    uint64_t hash = (uint64_t)bytes;
    for (int64_t at = 0; at < bytes; at += 8) {
        uint64_t word = 0;
        memcpy(&word, data + at, (size_t)hs_min(bytes - at, 8));
        hash = hs_hash_word(hash, word);
    }
    for (hash >>= 24;; hash++) {
        struct hs_kept_part *slot = &keeper->parts[hash & (uint64_t)(keeper->capacity - 1)];
        if (!slot->data || (slot->bytes == bytes && memcmp(slot->data, data, (size_t)bytes) == 0))
            return slot;
    }
}

/* Makes space for one more part. A table at its largest is emptied instead: most of its parts then
 * belong to a single file, and the others are soon back. */
static bool make_space(hs_metadata_keeper *keeper)
{
    enum { FIRST_SLOTS = 512, MOST_SLOTS = 1 << 18 };
    if (2 * keeper->count < keeper->capacity)
        return true;
    struct hs_kept_part *old = keeper->parts;
    int64_t old_capacity = keeper->capacity;
    int64_t capacity = hs_min(hs_max(2 * old_capacity, FIRST_SLOTS), MOST_SLOTS);
    struct hs_kept_part *parts = hs_allocate(capacity, sizeof *parts);
    if (!parts)
        return false;
    keeper->parts = parts;
    keeper->capacity = capacity;
    keeper->count = capacity > old_capacity ? keeper->count : 0;
    for (int64_t k = 0; keeper->count && k < old_capacity; k++)
        if (old[k].data)
            *slot_of(keeper, old[k].data, old[k].bytes) = old[k];
    free(old);
    return true;
}

/* Moves an unpacked item from the buffer to the keeper, if there is one. All that it points to must
 * have moved already, so that equal items have equal bytes. */
static void move(hs_metadata_buffer *buffer, void *pointer, int64_t bytes, bool shared)
{
    const char *item = NULL;
    memcpy((void *)&item, pointer, sizeof item);
    if (!item || !buffer->keeper || buffer->failed)
        return;
    if ((buffer->failed = !make_space(buffer->keeper)))
        return;
    struct hs_kept_part own = {0};
    struct hs_kept_part *slot = shared ? slot_of(buffer->keeper, item, bytes) : &own;
    if (!slot->data) {
        *slot =
            (struct hs_kept_part){hs_arena_copy(buffer->keeper->arena, item, (size_t)bytes), bytes};
        buffer->keeper->count += shared;
    }
    buffer->failed = !slot->data;
    if (slot->data)
        memcpy(pointer, (const void *)&slot->data, sizeof slot->data);
}

/* A leaf is an item without pointers. */
static void transfer_leaf(hs_metadata_buffer *buffer, void *pointer, int64_t bytes)
{
    transfer(buffer, pointer, bytes);
    move(buffer, pointer, bytes, true);
}

#define BYTES_OF(pointer, count) ((int64_t)(count) * (int64_t)sizeof(__typeof__(*(pointer))))
#define TRANSFER(buffer, pointer, count) \
    transfer(buffer, (void *)&(pointer), BYTES_OF(pointer, count))
#define TRANSFER_LEAF(buffer, pointer, count) \
    transfer_leaf(buffer, (void *)&(pointer), BYTES_OF(pointer, count))
/* One of these ends the transfer of an item with pointers. Virtual sources are never shared, since
 * each gets its own `source`. */
#define SHARE(buffer, pointer, count) \
    move(buffer, (void *)&(pointer), BYTES_OF(pointer, count), true)
#define KEEP(buffer, pointer, count) \
    move(buffer, (void *)&(pointer), BYTES_OF(pointer, count), false)

/* Stray bytes between the members of a structure would keep equal ones from being shared. */
#if __has_builtin(__builtin_clear_padding)
#define CLEAR_PADDING(buffer, pointer) \
    ((buffer)->keeper ? __builtin_clear_padding(pointer) : (void)0)
#else
#define CLEAR_PADDING(buffer, pointer) ((void)0)
#endif

static void transfer_text(hs_metadata_buffer *buffer, const char **text)
{
    if (*text)
        TRANSFER_LEAF(buffer, *text,
                      strlen(buffer->unpacking ? buffer->bytes + buffer->used : *text) + 1);
}

static void transfer_dataset(hs_metadata_buffer *buffer, hs_dataset *dataset)
{
    transfer_text(buffer, &dataset->origin);
    transfer_text(buffer, &dataset->path);
    transfer_text(buffer, &dataset->file);
    transfer_text(buffer, &dataset->storage);
    TRANSFER_LEAF(buffer, dataset->extent, dataset->axes);
    TRANSFER_LEAF(buffer, dataset->limit, dataset->axes);
    TRANSFER_LEAF(buffer, dataset->chunk, dataset->axes);
    transfer_leaf(buffer, (void *)&dataset->fill, dataset->record.size);
    TRANSFER_LEAF(buffer, dataset->filters, dataset->filter_count);
    TRANSFER(buffer, dataset->record.fields, dataset->record.field_count);
    for (int32_t k = 0; k < dataset->record.field_count; k++) {
        hs_field *field = &dataset->record.fields[k];
        transfer_text(buffer, &field->name);
        transfer_text(buffer, &field->type_name);
        TRANSFER_LEAF(buffer, field->extent, field->axes);
        TRANSFER_LEAF(buffer, field->strides, field->axes);
        CLEAR_PADDING(buffer, field);
    }
    SHARE(buffer, dataset->record.fields, dataset->record.field_count);
    TRANSFER(buffer, dataset->mappings, dataset->mapping_count);
    for (int32_t k = 0; k < dataset->mapping_count; k++) {
        hs_virtual_mapping *mapping = &dataset->mappings[k];
        if (mapping->first_with_source == k) {
            TRANSFER(buffer, mapping->source, 1);
            transfer_dataset(buffer, mapping->source);
            KEEP(buffer, mapping->source, 1);
        }
        mapping->source = dataset->mappings[mapping->first_with_source].source;
        TRANSFER_LEAF(buffer, mapping->axes, dataset->axes);
        TRANSFER_LEAF(buffer, mapping->source_start, mapping->source->axes);
    }
    KEEP(buffer, dataset->mappings, dataset->mapping_count);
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
        TRANSFER_LEAF(buffer, value->extent, value->axes);
        transfer_leaf(buffer, (void *)&value->elements, value->count * value->size + 1);
        CLEAR_PADDING(buffer, value);
    }
    SHARE(buffer, object->attributes, object->attribute_count);
    TRANSFER(buffer, object->dimensions, object->dataset.axes);
    for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++) {
        transfer_text(buffer, &object->dimensions[axis].name);
        transfer_text(buffer, &object->dimensions[axis].path);
        CLEAR_PADDING(buffer, &object->dimensions[axis]);
    }
    SHARE(buffer, object->dimensions, object->dataset.axes);
    transfer_dataset(buffer, &object->dataset);
    TRANSFER_LEAF(buffer, object->related, object->related_count);
    if (object->strings)
        TRANSFER_LEAF(buffer, object->strings,
                      hs_product(object->dataset.extent, object->dataset.axes) *
                          object->string_size);
    CLEAR_PADDING(buffer, object);
}

static void transfer_outline(hs_metadata_buffer *buffer, hs_file_outline *outline)
{
    TRANSFER(buffer, outline->objects, outline->object_count);
    for (int32_t k = 0; k < outline->object_count; k++) {
        TRANSFER(buffer, outline->objects[k], 1);
        transfer_object(buffer, outline->objects[k]);
        SHARE(buffer, outline->objects[k], 1);
    }
    SHARE(buffer, outline->objects, outline->object_count);
    TRANSFER_LEAF(buffer, outline->match_starts, outline->pattern_count + 1);
    TRANSFER_LEAF(buffer, outline->matches, outline->match_starts[outline->pattern_count]);
    TRANSFER(buffer, outline->others, outline->other_count);
    for (int32_t k = 0; k < outline->other_count; k++)
        transfer_text(buffer, &outline->others[k]);
    SHARE(buffer, outline->others, outline->other_count);
}

static hs_file_metadata *transfer_file(hs_metadata_buffer *buffer, hs_file_metadata *metadata)
{
    TRANSFER(buffer, metadata, 1);
    TRANSFER(buffer, metadata->outline, 1);
    transfer_outline(buffer, (hs_file_outline *)metadata->outline);
    SHARE(buffer, metadata->outline, 1);
    TRANSFER(buffer, metadata->words, metadata->outline->word_count);
    KEEP(buffer, metadata->words, metadata->outline->word_count);
    KEEP(buffer, metadata, 1);
    return metadata;
}

bool hs_metadata_pack(hs_metadata_buffer *buffer, hs_file_metadata *metadata)
{
    transfer_file(buffer, metadata);
    return !buffer->failed || hs_fail("out of memory for the catalogue of the inputs");
}

hs_file_metadata *hs_metadata_unpack(hs_metadata_buffer *buffer, hs_metadata_keeper *keeper)
{
    buffer->unpacking = true;
    buffer->keeper = keeper;
    hs_file_metadata *metadata =
        transfer_file(buffer, (hs_file_metadata *)(buffer->bytes + buffer->used));
    return buffer->failed ? NULL : metadata;
}
