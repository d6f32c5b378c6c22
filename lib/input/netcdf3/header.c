/* A parser over a window of the file. After its first failure it yields only zeros, so each rule of
 * the grammar reads straight through, and only loops need to test for a failure. Lists grow item by
 * item, so a damaged count cannot claim more memory than the file has bytes to fill. */
#include "input/netcdf3/header.h"

#include <string.h>

#include "base/system.h"

enum { WINDOW_BYTES = 16384 };
enum { DIMENSION_TAG = 10, VARIABLE_TAG = 11, ATTRIBUTE_TAG = 12 };
/* netCDF allows a variable 1024 axes, and a name 256 bytes. Other writers allow longer names. */
enum { MAX_VARIABLE_AXES = 1024, MAX_NAME_BYTES = 4096 };

typedef struct {
    hs_arena *arena;
    const hs_cdf_file *file;
    int variant;
    bool failed;
    int64_t unlimited; /* the dimension of the record variables so far, or HS_NONE */
    int64_t at;        /* the next byte to parse */
    int64_t window_start, window_end;
    uint8_t window[WINDOW_BYTES];
} parser;

int hs_cdf_variant(const uint8_t *signature)
{
    int variant = signature[3];
    bool known = variant == 1 || variant == 2 || variant == 5;
    return known && memcmp(signature, "CDF", 3) == 0 ? variant : 0;
}

/* Returns whether the parser can go on. */
static bool require(parser *p, bool holds, const char *problem)
{
    if (!holds && !p->failed)
        p->failed = !hs_fail("%s is damaged: near byte %lld of its NetCDF-3 header, %s",
                             p->file->name, (long long)p->at, problem);
    return !p->failed;
}

/* Moves past some bytes, and their padding to a multiple of 4. */
static bool skip(parser *p, int64_t bytes)
{
    bytes = hs_round_up(bytes, 4);
    if (!p->failed && bytes > p->file->bytes - p->at)
        p->failed = !hs_fail("%s is truncated or damaged: it ends within its NetCDF-3 header",
                             p->file->name);
    p->at += p->failed ? 0 : bytes;
    return !p->failed;
}

/* Returns the next bytes, which last until the next call, or NULL. */
static const uint8_t *take(parser *p, int64_t bytes)
{
    int64_t start = p->at;
    if (!skip(p, bytes))
        return NULL;
    if (start + bytes > p->window_end) {
        p->window_start = start;
        p->window_end = hs_min(start + WINDOW_BYTES, p->file->bytes);
        p->failed = !hs_read_at(p->file->descriptor, p->file->name, p->window,
                                p->window_end - start, start);
    }
    return p->failed ? NULL : p->window + (start - p->window_start);
}

static uint64_t take_word(parser *p, int bytes)
{
    const uint8_t *from = take(p, bytes);
    uint64_t word = 0;
    for (int k = 0; from && k < bytes; k++)
        word = word << 8 | from[k];
    return word;
}

static int count_bytes(const parser *p)
{
    return p->variant == 5 ? 8 : 4;
}

static int64_t take_number(parser *p, int bytes)
{
    uint64_t word = take_word(p, bytes);
    return require(p, word <= HS_CDF_MAX_BYTES, "a number is out of range") ? (int64_t)word : 0;
}

static int64_t take_count(parser *p)
{
    return take_number(p, count_bytes(p));
}

/* Returns the name after a prefix. Some writers count a NUL at its end as part of it. */
static const char *take_name(parser *p, const char *prefix)
{
    int64_t bytes = take_count(p);
    require(p, bytes <= MAX_NAME_BYTES, "a name is too long");
    const char *text = (const char *)take(p, bytes);
    if (!text)
        return "";
    while (bytes > 0 && !text[bytes - 1])
        bytes--;
    if (!require(p, bytes > 0 && !memchr(text, 0, (size_t)bytes), "a name is not text"))
        return "";
    const char *name = hs_arena_format(p->arena, "%s%.*s", prefix, (int)bytes, text);
    p->failed = !name;
    return name ? name : "";
}

static hs_type take_type(parser *p)
{
    /* The codes count from 1. Those after HS_F64 exist only in CDF-5. */
    static const hs_type types[] = {HS_I8, HS_BYTES, HS_I16, HS_I32, HS_F32, HS_F64,
                                    HS_U8, HS_U16,   HS_U32, HS_I64, HS_U64};
    enum { CLASSIC_TYPES = 6 };
    int64_t code = take_number(p, 4);
    bool known = code >= 1 && code <= (p->variant == 5 ? HS_COUNT_OF(types) : CLASSIC_TYPES);
    require(p, known, "a type is unknown");
    return known ? types[code - 1] : HS_I8;
}

/* Returns the length of the list that starts here. An empty one need not have its tag. */
static int64_t take_list(parser *p, uint64_t tag)
{
    uint64_t found = take_word(p, 4);
    int64_t count = take_count(p);
    require(p, found == tag || (found == 0 && count == 0), "a list has the wrong tag");
    return count;
}

static void take_dimensions(parser *p, hs_cdf_header *header)
{
    for (int64_t left = take_list(p, DIMENSION_TAG); left > 0 && !p->failed; left--) {
        hs_cdf_dimension dimension = {.path = take_name(p, "/")};
        dimension.length = take_count(p);
        p->failed = p->failed || !HS_APPEND(p->arena, &header->dimensions, dimension);
    }
}

static void take_attributes(parser *p, hs_cdf_attributes *attributes)
{
    for (int64_t left = take_list(p, ATTRIBUTE_TAG); left > 0 && !p->failed; left--) {
        hs_cdf_attribute attribute = {.name = take_name(p, "")};
        attribute.type = take_type(p);
        attribute.count = take_count(p);
        attribute.address = p->at;
        p->failed = !skip(p, attribute.count * hs_cdf_size(attribute.type)) ||
                    !HS_APPEND(p->arena, attributes, attribute);
    }
}

/* Returns the variable's number of elements, or that of one step if it is in the records. */
static int64_t take_shape(parser *p, const hs_cdf_header *header, hs_cdf_variable *variable)
{
    int64_t axes = take_count(p);
    if (!require(p, axes <= MAX_VARIABLE_AXES, "a variable has too many axes"))
        return 0;
    int32_t *dimensions = HS_NEW(p->arena, int32_t, axes);
    p->failed = !dimensions;
    variable->axes = (int)axes;
    variable->dimensions = dimensions;
    int64_t elements = 1;
    for (int axis = 0; dimensions && axis < axes; axis++) {
        int64_t index = take_count(p);
        if (!require(p, index < header->dimensions.count, "a variable has an unknown dimension"))
            return 0;
        dimensions[axis] = (int32_t)index;
        int64_t length = header->dimensions.items[index].length;
        variable->in_records |= length == 0;
        p->unlimited = length == 0 && p->unlimited == HS_NONE ? index : p->unlimited;
        if (!require(p, length > 0 || axis == 0, "an unlimited dimension is not the first") ||
            !require(p, length > 0 || index == p->unlimited, "two dimensions are unlimited") ||
            !require(p, length <= HS_CDF_MAX_BYTES / 8 / elements, "a variable is too large"))
            return 0;
        elements *= hs_max(length, 1);
    }
    return elements;
}

static void take_variables(parser *p, hs_cdf_header *header)
{
    for (int64_t left = take_list(p, VARIABLE_TAG); left > 0 && !p->failed; left--) {
        hs_cdf_variable variable = {.path = take_name(p, "/")};
        int64_t elements = take_shape(p, header, &variable);
        take_attributes(p, &variable.attributes);
        variable.type = take_type(p);
        variable.bytes = elements * hs_cdf_size(variable.type);
        variable.declared_bytes = take_word(p, count_bytes(p));
        variable.address = take_number(p, p->variant == 1 ? 4 : 8);
        p->failed = p->failed || !HS_APPEND(p->arena, &header->variables, variable);
    }
}

bool hs_cdf_read_header(hs_arena *arena, const hs_cdf_file *file, hs_cdf_header *header)
{
    parser p = {.arena = arena, .file = file, .unlimited = HS_NONE};
    *header = (hs_cdf_header){0};
    const uint8_t *signature = take(&p, HS_CDF_SIGNATURE_BYTES);
    p.variant = signature ? hs_cdf_variant(signature) : 0;
    require(&p, p.variant > 0, "the signature is wrong");

    uint64_t records = take_word(&p, count_bytes(&p));
    bool streamed = records == (p.variant == 5 ? UINT64_MAX : UINT32_MAX);
    require(&p, streamed || records <= HS_CDF_MAX_BYTES, "the number of records is out of range");
    header->record_count = streamed ? HS_NONE : (int64_t)records;

    take_dimensions(&p, header);
    take_attributes(&p, &header->attributes);
    take_variables(&p, header);
    header->bytes = p.at;
    return !p.failed;
}
