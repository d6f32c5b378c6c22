/* Reads single values of a coordinate through its format, and decodes them. */
#include "input/model/coordinate_values.h"

#include <math.h>

#include "base/text.h"
#include "input/model/byte_order.h"
#include "input/model/conventions.h"
#include "input/model/convert.h"

/* A coordinate of up to WHOLE_LENGTH values is read whole for its range, a block at a time. */
enum { BLOCK_VALUES = 2048, WHOLE_LENGTH = 8 * BLOCK_VALUES };

#define MOST_STRING_BYTES (64 * HS_MIB)

int hs_sample_places(int64_t length, int64_t *places)
{
    int count = (int)hs_min(length, HS_SAMPLES);
    for (int k = 0; k < count; k++)
        places[k] = k + 1 < count ? (length - 1) / (count - 1) * k : length - 1;
    return count;
}

uint64_t hs_digest_text(uint64_t digest, const char *text, size_t most)
{
    for (size_t k = 0; text && k < most && text[k]; k++)
        digest = hs_hash_word(digest, (uint8_t)text[k]);
    return hs_hash_word(digest, 0);
}

bool hs_keep_strings(hs_arena *arena, const char *const *texts, int64_t count,
                     hs_file_object *coordinate)
{
    const char **valid = HS_NEW(arena, const char *, count);
    int64_t size = 1;
    for (int64_t k = 0; valid && k < count; k++) {
        if (!(valid[k] = hs_valid_utf8(arena, texts[k] ? texts[k] : "")))
            return false;
        size = hs_max(size, (int64_t)strlen(valid[k]));
    }
    if (!valid || size * count > MOST_STRING_BYTES)
        return valid != NULL;
    char *strings = hs_arena_allocate(arena, count, (size_t)size);
    for (int64_t k = 0; strings && k < count; k++)
        strncpy(strings + k * size, valid[k], (size_t)size);
    coordinate->strings = strings;
    coordinate->string_size = (int32_t)size;
    return strings != NULL;
}

/* Reads and decodes up to BLOCK_VALUES values. Returns their type, which has 8 bytes, or HS_BYTES
 * if the dataset holds no numbers or cannot be read. */
static hs_type read_numbers(hs_metadata_reader *reader, const hs_file_object *object,
                            const int64_t *places, int count, hs_scalar *numbers)
{
    const hs_record *record = &object->dataset.record;
    const hs_field *field = record->fields;
    uint64_t records[BLOCK_VALUES];
    if (object->problem || count == 0 || field->kind != HS_FIELD_ELEMENT ||
        field->type == HS_BYTES || field->axes > 0 ||
        !reader->format->read_places(reader, &object->dataset, places, count, records))
        return HS_BYTES;
    hs_swap_records(record, records, count);
    hs_conversion conversion = hs_conversion_for_comparing(object, field);
    return hs_convert_field(&conversion, records, record->size, count, numbers) ? conversion.to
                                                                                : HS_BYTES;
}

static bool sample_names(hs_metadata_reader *reader, const hs_dataset *dataset,
                         const int64_t *places, hs_coordinate_sample *sample)
{
    size_t size = (size_t)dataset->record.size;
    char *records = hs_arena_allocate(reader->arena, sample->count, size);
    if (!records || !reader->format->read_places(reader, dataset, places, sample->count, records))
        sample->count = 0;
    for (int k = 0; k < sample->count; k++)
        sample->text_digest = hs_digest_text(sample->text_digest, records + (size_t)k * size, size);
    return records != NULL;
}

bool hs_sample_coordinate(hs_metadata_reader *reader, const hs_file_object *coordinate,
                          hs_coordinate_sample *sample)
{
    const hs_field *field = coordinate->dataset.record.fields;
    int64_t places[HS_SAMPLES];
    sample->count = hs_sample_places(coordinate->dataset.extent[0], places);
    if (field->kind == HS_FIELD_ELEMENT && field->type == HS_BYTES && field->axes == 0)
        return sample_names(reader, &coordinate->dataset, places, sample);
    hs_scalar numbers[HS_SAMPLES];
    const hs_attribute_value values = {
        .type = read_numbers(reader, coordinate, places, sample->count, numbers),
        .elements = numbers};
    if (values.type == HS_BYTES)
        sample->count = 0;
    sample->is_exact = field->type != HS_F32;
    for (int k = 0; k < sample->count; k++) {
        sample->numbers[k] = (double)hs_attribute_number(&values, k);
        sample->is_exact &= sample->numbers[k] == floor(sample->numbers[k]);
    }
    sample->is_time = hs_time_units_of(coordinate, &sample->units);
    return true;
}

/* Missing values, which are NaN, neither rise nor fall. */
static bool is_monotonic(const hs_attribute_value *values, int count)
{
    bool rises = false;
    bool falls = false;
    for (int k = 1; k < count; k++) {
        rises |= hs_attribute_number(values, k) > hs_attribute_number(values, k - 1);
        falls |= hs_attribute_number(values, k) < hs_attribute_number(values, k - 1);
    }
    return !(rises && falls);
}

void hs_read_ends(hs_metadata_reader *reader, hs_file_object *coordinate)
{
    if (coordinate->problem)
        return;
    int64_t places[HS_SAMPLES] = {0};
    hs_scalar numbers[HS_SAMPLES];
    int count = hs_sample_places(coordinate->dataset.extent[0], places);
    hs_type type = read_numbers(reader, coordinate, places, count, numbers);
    if (type == HS_BYTES)
        return;
    const hs_attribute_value values = {.type = type, .elements = numbers};
    coordinate->ends = (hs_coordinate_ends){.known = true,
                                            .unsorted = !is_monotonic(&values, count),
                                            .type = type,
                                            .values = {numbers[0], numbers[count - 1]}};
}

static bool range_from_ends(hs_metadata_reader *reader, hs_file_object coordinate, double range[2])
{
    hs_read_ends(reader, &coordinate);
    if (!coordinate.ends.known || coordinate.ends.unsorted)
        return false;
    const hs_attribute_value ends = {.type = coordinate.ends.type,
                                     .elements = coordinate.ends.values};
    double first = (double)hs_attribute_number(&ends, 0);
    double last = (double)hs_attribute_number(&ends, 1);
    range[0] = fmin(first, last);
    range[1] = fmax(first, last);
    return !isnan(first) && !isnan(last);
}

bool hs_read_range_of(hs_metadata_reader *reader, const hs_file_object *coordinate, double range[2])
{
    int64_t length = coordinate->dataset.extent[0];
    if (length > WHOLE_LENGTH)
        return range_from_ends(reader, *coordinate, range);
    range[0] = range[1] = NAN;
    for (int64_t done = 0; done < length; done += BLOCK_VALUES) {
        int64_t places[BLOCK_VALUES];
        hs_scalar numbers[BLOCK_VALUES];
        int count = (int)hs_min(BLOCK_VALUES, length - done);
        for (int k = 0; k < count; k++)
            places[k] = done + k;
        const hs_attribute_value values = {
            .type = read_numbers(reader, coordinate, places, count, numbers), .elements = numbers};
        if (values.type == HS_BYTES)
            return false;
        for (int k = 0; k < count; k++) {
            range[0] = fmin(range[0], (double)hs_attribute_number(&values, k));
            range[1] = fmax(range[1], (double)hs_attribute_number(&values, k));
        }
    }
    return !isnan(range[0]);
}
