/* Reconciles pieces that differ in type, packing or units. */
#include "input/catalog/reconcile.h"

#include "data/time_units.h"
#include "input/model/conventions.h"
#include "input/model/paths.h"

/* Whether an attribute of the object, such as `bounds`, holds the name of the part. */
static bool names_part(const hs_file_object *object, const char *attribute, const hs_part *part)
{
    const char *name = hs_object_text(object, attribute);
    return name && strcmp(hs_last_name(name), hs_last_name(part->object->path)) == 0;
}

const hs_file_object *hs_owner_of_bounds(const hs_part *part)
{
    const hs_file_object *object = part->object;
    for (int axis = 0; object->dimensions && axis < object->dataset.axes; axis++) {
        int32_t index = object->dimensions[axis].coordinate;
        const hs_file_object *owner = index == HS_NONE ? NULL : hs_object_in(part->metadata, index);
        if (owner && (names_part(owner, "bounds", part) || names_part(owner, "climatology", part)))
            return owner;
    }
    return object;
}

/* CF lets bounds go without units, or without a calendar: they have those of their coordinate. */
static const char *units_of(const hs_part *part)
{
    const char *own = hs_object_text(part->object, "units");
    return own ? own : hs_object_text(hs_owner_of_bounds(part), "units");
}

static const char *calendar_of(const hs_part *part)
{
    const char *own = hs_calendar_name(part->object);
    return own ? own : hs_calendar_name(hs_owner_of_bounds(part));
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

/* From October 1582 on, the standard calendar equals the proleptic Gregorian one, which xarray
 * writes in its place. */
static bool same_calendar(const hs_time_units *from, const hs_time_units *to)
{
    bool gregorian =
        (from->calendar == HS_CALENDAR_STANDARD && to->calendar == HS_CALENDAR_GREGORIAN) ||
        (from->calendar == HS_CALENDAR_GREGORIAN && to->calendar == HS_CALENDAR_STANDARD);
    int64_t reformed = HS_FIRST_GREGORIAN_DAY * HS_MICROSECONDS_A_DAY;
    return from->calendar == to->calendar || (gregorian && from->origin >= reformed);
}

/* Sets the change that brings a time to the common units. Any other difference in units or calendar
 * is an error. */
static bool change_units(const hs_part *part, const hs_part *first,
                         const hs_reconciliation *reconciled, hs_time_change *change)
{
    const char *units = units_of(part);
    const char *calendar = calendar_of(part);
    bool same_units = same_text(units, reconciled->units);
    if (same_units && same_text(calendar, reconciled->calendar))
        return true;
    const char *file = part->metadata->file;
    const char *path = part->object->path;
    hs_time_units from;
    hs_time_units to;
    bool is_time = hs_units_are_time(units) && hs_time_units_parse(units, calendar, &from);
    bool first_is_time = hs_units_are_time(reconciled->units) &&
                         hs_time_units_parse(reconciled->units, reconciled->calendar, &to);
    /* A file that names no units does not contradict one that does; but a time needs its epoch. */
    if (!is_time && !first_is_time && (same_units || !units))
        return true;
    if (!same_units && !(is_time && first_is_time))
        return hs_fail("%s: the units of %s are \"%s\", but \"%s\" in %s", file, path,
                       units ? units : "", reconciled->units ? reconciled->units : "",
                       first->metadata->file);
    if (!is_time || !first_is_time || !same_calendar(&from, &to))
        return hs_fail("%s: the calendar of %s is %s, but %s in %s", file, path,
                       calendar ? calendar : "standard",
                       reconciled->calendar ? reconciled->calendar : "standard",
                       first->metadata->file);
    *change = hs_time_change_between(&from, &to);
    return true;
}

static bool same_packing(const hs_packing *a, const hs_packing *b)
{
    bool same = a->masked == b->masked && a->has_min == b->has_min && a->has_max == b->has_max &&
                a->has_scale == b->has_scale && a->has_offset == b->has_offset &&
                a->fill_count == b->fill_count && a->valid_min.U64 == b->valid_min.U64 &&
                a->valid_max.U64 == b->valid_max.U64 && a->scale == b->scale &&
                a->offset == b->offset && a->in_float32 == b->in_float32;
    for (int k = 0; same && k < a->fill_count; k++)
        same = a->fills[k].U64 == b->fills[k].U64;
    return same;
}

/* The type of a piece's values after masking, unpacking and any change of time units. */
static hs_type decoded_type(const hs_conversion *c)
{
    if (hs_is_packed(&c->packing) || c->time.ticks > 0)
        return HS_F64;
    if (c->packing.masked)
        return hs_is_float(c->from) ? hs_loaded_type(c->from) : HS_F64;
    return c->from;
}

/* The narrowest type that holds the values of both. It relies on the order of hs_type, in which
 * each signed integer comes just before the unsigned one of its size. */
static hs_type common_type(hs_type a, hs_type b)
{
    hs_type wider = a > b ? a : b;
    hs_type narrower = a > b ? b : a;
    if (hs_is_float(wider))
        return hs_is_float(narrower) ? wider : HS_F64;
    bool needs_sign = narrower % 2 == HS_I8 % 2 && wider % 2 == HS_U8 % 2 && wider != HS_U64;
    return needs_sign ? (hs_type)(wider + 1) : wider;
}

/* Whether the type's default fill is a true value in some piece, as in a plain HDF5 file. */
static bool may_hold_default_fill(const hs_conversion *conversions, int32_t count, hs_type type)
{
    int64_t fill = hs_default_integer_fill(type);
    for (const hs_conversion *c = conversions; c < conversions + count; c++) {
        bool is_missing = c->from != type;
        for (int k = 0; k < c->packing.fill_count; k++)
            is_missing |= hs_loaded_type(type) == HS_I32 ? c->packing.fills[k].I32 == fill
                                                         : c->packing.fills[k].I64 == fill;
        if (!is_missing)
            return true;
    }
    return false;
}

/* Integers that stay integers need one value that marks missing elements in all pieces. They are
 * widened where possible, so that no true value can equal that mark. Returns the widened type. */
static hs_type choose_fill(hs_type type, bool is_time, hs_packing *packing, int64_t *fill)
{
    hs_type wide = hs_type_size(type) < 4 ? HS_I32 : type == HS_U64 ? HS_U64 : HS_I64;
    *fill = is_time && type == HS_I64 ? INT64_MIN : hs_default_integer_fill(wide);
    packing->integer_type = type;
    packing->fill_count = 1;
    if (wide == HS_I32)
        packing->fills[0].I32 = (int32_t)*fill;
    else
        packing->fills[0].I64 = *fill;
    return wide;
}

/* Whether some pieces are unpacked in float32, and the values of the others are float32 too. */
static bool all_in_float32(const hs_conversion *conversions, int32_t count)
{
    bool any = false;
    for (const hs_conversion *c = conversions; c < conversions + count; c++) {
        bool narrow = hs_is_packed(&c->packing) ? c->packing.in_float32 : hs_fits_float32(c->from);
        if (!narrow || c->time.ticks > 0)
            return false;
        any |= c->packing.in_float32;
    }
    return any;
}

/* Chooses the type that all pieces are converted to, and notes whether any needs converting. */
static bool choose_type(const hs_parts *parts, hs_reconciliation *reconciled)
{
    const hs_conversion *first = reconciled->conversions;
    hs_type type = decoded_type(first);
    int32_t size = 0;
    hs_type stored = first->from;
    bool integers = true;
    bool has_fills = false;
    for (int32_t k = 0; k < parts->count; k++) {
        const hs_conversion *c = &reconciled->conversions[k];
        if ((c->from == HS_BYTES) != (first->from == HS_BYTES))
            return hs_fail("%s: %s is %s, but %s in %s", parts->items[k].metadata->file,
                           parts->items[k].object->path, c->field->type_name,
                           first->field->type_name, parts->items[0].metadata->file);
        type = common_type(type, decoded_type(c));
        stored = common_type(stored, c->from);
        has_fills |= c->packing.fill_count > 0;
        size = c->field->size > size ? c->field->size : size;
        reconciled->has_valid_range |= c->packing.has_min || c->packing.has_max;
        integers &= !hs_is_float(c->from) && !hs_is_packed(&c->packing) && c->time.ticks == 0;
        reconciled->needed |= c->from != first->from || c->field->size != first->field->size ||
                              c->time.ticks > 0 || !same_packing(&c->packing, &first->packing);
    }
    reconciled->packing = (hs_packing){.in_float32 = all_in_float32(first, parts->count)};
    /* Float64 would round nanoseconds, so masked int64 times stay integers here. The scan masks
     * them, and can then take dates from the exact values. */
    bool is_time = hs_units_are_time(reconciled->units);
    reconciled->packing.masked =
        type == HS_F64 && is_time && integers && stored == HS_I64 && !reconciled->has_valid_range;
    type = reconciled->packing.masked ? HS_I64 : type;
    int64_t fill = 0;
    if (has_fills && !hs_is_float(type)) {
        bool needs_spare_value = may_hold_default_fill(first, parts->count, type);
        type = choose_fill(type, is_time, &reconciled->packing, &fill);
        if (needs_spare_value)
            reconciled->packing.integer_type = type;
    }
    for (int32_t k = 0; k < parts->count; k++) {
        reconciled->conversions[k].to = type;
        reconciled->conversions[k].to_fill = fill;
        reconciled->conversions[k].to_size = type == HS_BYTES ? size : hs_type_size(type);
    }
    reconciled->whole_numbers = integers && hs_is_float(type);
    return true;
}

static const hs_part *first_with_units(const hs_parts *parts)
{
    for (int32_t k = 0; k < parts->count; k++)
        if (units_of(&parts->items[k]))
            return &parts->items[k];
    return parts->items;
}

bool hs_reconcile(const hs_parts *parts, bool attributes, bool raw, hs_reconciliation *reconciled)
{
    const hs_part *first = first_with_units(parts);
    if (attributes) {
        reconciled->units = units_of(first);
        reconciled->calendar = calendar_of(first);
    }
    bool units_apply = true;
    for (int32_t k = 0; k < parts->count; k++) {
        const hs_part *part = &parts->items[k];
        const hs_file_object *object = part->object;
        hs_conversion *c = &reconciled->conversions[k];
        c->from = c->field->type;
        c->packing.scale = 1;
        if (raw)
            units_apply &= !hs_object_attribute(object, "scale_factor") &&
                           !hs_object_attribute(object, "add_offset") &&
                           same_text(units_of(part), reconciled->units);
        if (raw || !attributes)
            continue;
        if (!hs_parse_packing(object, &c->from, &c->packing))
            return hs_fail_within("%s: %s", part->metadata->file, object->path);
        if (c->from == HS_I64 && hs_units_are_time(reconciled->units))
            hs_add_not_a_time(&c->packing);
        if (!change_units(part, first, reconciled, &c->time))
            return false;
    }
    reconciled->units = units_apply ? reconciled->units : NULL;
    return choose_type(parts, reconciled);
}
