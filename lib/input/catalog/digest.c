/* Reads an object in blocks, and hashes its decoded values. */
#include "input/catalog/digest.h"

#include <math.h>

#include "input/codec/codecs.h"
#include "input/model/conventions.h"
#include "input/model/convert.h"
#include "input/read/reader.h"
#include "input/read/storage.h"

enum { BLOCK_BYTES = 1 << 20 };

/* Numbers are hashed as float64, with one NaN and one zero. A 64-bit integer that float64 would
 * round adds its own bits as well. */
static void add_elements(hs_field *field, const hs_conversion *c, const void *elements,
                         int64_t count)
{
    if (c->to == HS_BYTES) {
        for (const char *at = elements; count-- > 0; at += c->to_size)
            for (size_t k = 0, length = strnlen(at, (size_t)c->to_size); k <= length; k++)
                field->digest = hs_hash_word(field->digest, k < length ? (uint8_t)at[k] : 0);
        field->float32_digest = field->digest;
        return;
    }
    const hs_attribute_value values = {.type = c->to, .elements = elements};
    for (int64_t k = 0; k < count; k++) {
        long double number = hs_attribute_number(&values, k);
        double rounded = isnan(number) ? NAN : (double)number + 0.0;
        field->digest = hs_hash_word(field->digest, hs_f64_bits(rounded));
        field->float32_digest = hs_hash_word(field->float32_digest, hs_f32_bits((float)rounded));
        field->has_fractions |= isfinite(rounded) && rounded != floor(rounded);
        if (isfinite(rounded) && rounded != number)
            field->digest = hs_hash_word(field->digest, ((const uint64_t *)elements)[k]);
    }
}

/* The place reached within a row of characters, which may span several blocks. */
typedef struct {
    int64_t column;
    int64_t blanks; /* not yet hashed, since they may be padding */
    bool ended;     /* by a NUL */
    uint64_t digest;
} character_row;

/* Hashes rows of characters as add_elements does strings, so that their width does not matter. */
static void add_characters(character_row *row, int64_t width, const uint8_t *characters,
                           int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        row->ended |= characters[k] == '\0';
        if (characters[k] == ' ') {
            row->blanks++;
        } else if (!row->ended) {
            for (; row->blanks > 0; row->blanks--)
                row->digest = hs_hash_word(row->digest, ' ');
            row->digest = hs_hash_word(row->digest, characters[k]);
        }
        if (++row->column == width)
            *row = (character_row){.digest = hs_hash_word(row->digest, 0)};
    }
}

/* Times are also hashed as dates, rounded to HS_SAME_DATE, so that other units compare equal. */
static void add_dates(hs_file_object *object, const hs_conversion *c, const void *elements,
                      int64_t count)
{
    hs_time_units units;
    if (c->field->parent != HS_NONE || c->to == HS_BYTES || !hs_time_units_of(object, &units))
        return;
    const hs_attribute_value values = {.type = c->to, .elements = elements};
    for (int64_t k = 0; k < count; k++) {
        int64_t instant = 0;
        bool is_date = hs_instant_of(&units, (double)hs_attribute_number(&values, k), &instant);
        int64_t date = is_date ? (instant + HS_SAME_DATE / 2) / HS_SAME_DATE : INT64_MIN;
        object->date_digest = hs_hash_word(object->date_digest, (uint64_t)date);
    }
}

/* Reads the object in row-major order, in slabs of about BLOCK_BYTES. A slab takes the last axes
 * whole as long as they fit, part of the next one, and a single index of each axis before that. */
static bool digest_storage(hs_reader *reader, hs_storage *storage, const hs_conversion *c,
                           hs_work_buffer *room, hs_file_object *object, hs_field *field)
{
    const hs_shape *shape = &storage->layout.shape;
    hs_slab slab = {.axes = shape->axes};
    int64_t most[HS_MAX_AXES];
    character_row row = {0};
    int64_t bytes = storage->layout.record_size;
    for (int axis = shape->axes - 1; axis >= 0; axis--) {
        slab.step[axis] = 1;
        most[axis] = hs_min(hs_max(BLOCK_BYTES / hs_max(bytes, 1), 1), shape->extent[axis]);
        bytes *= most[axis] == shape->extent[axis] ? most[axis] : BLOCK_BYTES + 1;
        bytes = hs_min(bytes, BLOCK_BYTES + 1);
    }
    for (int axis = hs_product(shape->extent, shape->axes) ? 0 : HS_NONE; axis >= 0;) {
        for (axis = 0; axis < shape->axes; axis++)
            slab.count[axis] = hs_min(most[axis], shape->extent[axis] - slab.start[axis]);
        bytes = hs_product(slab.count, slab.axes) * storage->layout.record_size;
        if (!hs_work_buffer_reserve(room, bytes) || !hs_read(reader, storage, &slab, room->bytes))
            return false;
        add_elements(field, c, room->bytes, bytes / c->to_size);
        add_dates(object, c, room->bytes, bytes / c->to_size);
        if (hs_has_character_rows(object)) {
            add_characters(&row, shape->extent[1], room->bytes, bytes);
            field->float32_digest = row.digest;
        }
        while (--axis >= 0 && (slab.start[axis] += most[axis]) >= shape->extent[axis])
            slab.start[axis] = 0;
    }
    return true;
}

static bool digest_field(hs_sources *sources, hs_file_object *object, hs_field *field)
{
    const hs_conversion c = hs_conversion_for_comparing(object, field);
    const hs_dataset *dataset = &object->dataset;
    const int64_t starts[] = {0, dataset->axes ? dataset->extent[0] : 1};
    hs_storage_layout layout = {.name = object->path,
                                .shape.axes = dataset->axes,
                                .record_size = c.to_size * hs_product(field->extent, field->axes),
                                .piece_count = 1,
                                .piece_starts = starts};
    memcpy(layout.shape.extent, dataset->extent, (size_t)dataset->axes * sizeof(int64_t));
    hs_piece piece = {.dataset = &object->dataset, .conversion = &c};
    hs_storage *storage = hs_storage_create(sources, &layout, &piece);
    hs_reader *reader = storage ? hs_reader_create(16 * HS_MIB) : NULL;
    hs_work_buffer room = {0};
    bool ok = reader && digest_storage(reader, storage, &c, &room, object, field);
    hs_buffer_release(room.bytes);
    hs_reader_destroy(reader);
    return ok;
}

bool hs_digest_object(hs_sources *sources, hs_file_object *object)
{
    const hs_record *record = &object->dataset.record;
    for (int32_t k = 0; k < record->field_count; k++)
        if (record->fields[k].kind == HS_FIELD_ELEMENT &&
            !digest_field(sources, object, &record->fields[k]))
            return false;
    return true;
}
