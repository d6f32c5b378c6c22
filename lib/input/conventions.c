/* CF's masking and packing attributes, turned into tests on stored values. */
#include "input/conventions.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_NUMBERS = 64 };

typedef struct {
    long double items[MAX_NUMBERS];
    int64_t count; /* may be more than were kept */
    bool integers;
} numbers;

const char *hs_type_name(hs_type type)
{
    static const char *const names[] = {"bool",    "int8",    "uint8", "int16",  "uint16",
                                        "int32",   "uint32",  "int64", "uint64", "float16",
                                        "float32", "float64", "string"};
    return names[type];
}

long double hs_value_number(const hs_value *value, int64_t index)
{
    const void *at = value->elements;
    switch (value->type) {
    case HS_I8:
        return ((const int8_t *)at)[index];
    case HS_I16:
        return ((const int16_t *)at)[index];
    case HS_U16:
        return ((const uint16_t *)at)[index];
    case HS_I32:
        return ((const int32_t *)at)[index];
    case HS_U32:
        return ((const uint32_t *)at)[index];
    case HS_I64:
        return (long double)((const int64_t *)at)[index];
    case HS_U64:
        return (long double)((const uint64_t *)at)[index];
    case HS_F16:
        return hs_f16_to_f32(((const uint16_t *)at)[index]);
    case HS_F32:
        return ((const float *)at)[index];
    case HS_F64:
        return ((const double *)at)[index];
    default:
        return ((const uint8_t *)at)[index];
    }
}

static void add_number(numbers *list, long double number)
{
    if (list->count < MAX_NUMBERS)
        list->items[list->count] = number;
    list->count++;
}

/* Numbers as CDL spells them, such as "-1.e+34f" or "0s, 100s". Other text holds none. */
static void parse_numbers(const char *text, locale_t locale, numbers *list)
{
    static const char between[] = " \t\r\n,;[]()";
    while (*(text += strspn(text, between))) {
        char *end = NULL;
        char *integer_end = NULL;
        long double number = strtod_l(text, &end, locale);
        errno = 0;
        long double integer = text[0] == '-' ? (long double)strtoll(text, &integer_end, 10)
                                             : (long double)strtoull(text, &integer_end, 10);
        bool whole = integer_end == end && errno == 0;
        bool parsed = end != text;
        text = end + strspn(end, "fFdDlLsSbBuU");
        if (!parsed || !strchr(between, *text)) {
            list->count = 0;
            return;
        }
        list->integers &= whole;
        add_number(list, whole ? integer : number);
    }
}

static bool read_numbers(const hs_object *object, const char *name, numbers *list)
{
    const hs_value *value = hs_object_attribute(object, name);
    list->count = 0;
    list->integers = value && !hs_is_float(value->type);
    if (!value || value->unusable)
        return true;
    if (value->type != HS_BYTES) {
        for (int64_t k = 0; k < value->count; k++)
            add_number(list, hs_value_number(value, k));
        return true;
    }
    /* The host application's locale may have a decimal comma. */
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    bool ok = locale != (locale_t)0;
    for (int64_t k = 0; ok && k < value->count; k++) {
        char *text = strndup((const char *)value->elements + k * value->size, (size_t)value->size);
        ok = text != NULL;
        if (ok)
            parse_numbers(text, locale, list);
        free(text);
    }
    if (locale)
        freelocale(locale);
    return ok || hs_fail("out of memory");
}

static bool is_signed(hs_type type)
{
    return type == HS_I8 || type == HS_I16 || type == HS_I32 || type == HS_I64;
}

static long double span_of(hs_type type)
{
    return ldexpl(1, 8 * hs_type_size(type));
}

static long double least_of(hs_type type)
{
    return is_signed(type) ? -span_of(type) / 2 : 0;
}

static long double greatest_of(hs_type type)
{
    return least_of(type) + span_of(type) - 1;
}

static double nearest_half(double number)
{
    int exponent = 0;
    (void)frexp(number, &exponent);
    double unit = ldexp(1, (exponent < -13 ? -13 : exponent) - 11);
    double rounded = isfinite(number) ? rint(number / unit) * unit : number;
    return fabs(rounded) > 65504 ? copysign(INFINITY, rounded) : rounded;
}

/* A float is rounded as the writer's own cast rounded it. An integer is within the type's range. */
static void set_scalar(hs_scalar *scalar, hs_type type, long double number)
{
    memset(scalar, 0, sizeof *scalar);
    hs_type loaded = hs_loaded_type(type);
    if (loaded == HS_F32)
        scalar->F32 = (float)(type == HS_F16 ? nearest_half((double)number) : number);
    else if (loaded == HS_F64)
        scalar->F64 = (double)number;
    else if (loaded == HS_I32)
        scalar->I32 = (int32_t)number;
    else if (loaded == HS_I64)
        scalar->I64 = (int64_t)number;
    else
        scalar->U64 = (uint64_t)number;
}

typedef struct {
    const hs_object *object;
    hs_type type;
    bool made_unsigned;
    hs_packing *packing;
} parser;

/* `_Unsigned` governs the masking attributes too. */
static bool read_stored_numbers(const parser *p, const char *name, numbers *list)
{
    if (!read_numbers(p->object, name, list))
        return false;
    if (list->count > MAX_NUMBERS)
        return hs_fail("its attribute %s holds too many numbers; use raw()", name);
    for (int64_t k = 0; p->made_unsigned && list->integers && k < list->count; k++)
        list->items[k] += list->items[k] < 0 ? span_of(p->type) : 0;
    p->packing->masked |= list->count > 0;
    return true;
}

static bool add_fill(const parser *p, long double number)
{
    bool storable = hs_is_float(p->type)
                        ? !isnan(number)
                        : number >= least_of(p->type) && number <= greatest_of(p->type) &&
                              number == floorl(number);
    if (!storable)
        return true;
    hs_packing *packing = p->packing;
    hs_scalar fill;
    set_scalar(&fill, p->type, number);
    for (int k = 0; k < packing->fill_count; k++)
        if (packing->fills[k].U64 == fill.U64)
            return true;
    if (packing->fill_count == HS_MAX_FILLS)
        return hs_fail("it has more than %d missing values; use raw()", HS_MAX_FILLS);
    packing->fills[packing->fill_count++] = fill;
    return true;
}

static bool parse_fills(const parser *p)
{
    static const char *const names[] = {"_FillValue", "missing_value"};
    for (int k = 0; k < HS_COUNT_OF(names); k++) {
        numbers list;
        if (!read_stored_numbers(p, names[k], &list))
            return false;
        if (k == 0 && list.count == 0 && p->object->default_fill) {
            add_number(&list, HS_NETCDF_DEFAULT_FILL);
            p->packing->masked = true;
        }
        for (int64_t i = 0; i < list.count; i++)
            if (!add_fill(p, list.items[i]))
                return false;
    }
    return true;
}

static bool parse_range(const parser *p)
{
    numbers range;
    numbers least;
    numbers most;
    if (!read_stored_numbers(p, "valid_range", &range) ||
        !read_stored_numbers(p, "valid_min", &least) || !read_stored_numbers(p, "valid_max", &most))
        return false;
    /* These pass over NaN. */
    long double low =
        fmaxl(least.count ? least.items[0] : NAN, range.count > 0 ? range.items[0] : NAN);
    long double high =
        fminl(most.count ? most.items[0] : NAN, range.count > 1 ? range.items[1] : NAN);
    if (!hs_is_float(p->type)) {
        bool none_valid = low > greatest_of(p->type) || high < least_of(p->type);
        low = none_valid ? 1 : low > least_of(p->type) ? ceill(low) : NAN;
        high = none_valid ? 0 : high < greatest_of(p->type) ? floorl(high) : NAN;
    }
    p->packing->has_min = !isnan(low);
    p->packing->has_max = !isnan(high);
    set_scalar(&p->packing->valid_min, p->type, isnan(low) ? 0 : low);
    set_scalar(&p->packing->valid_max, p->type, isnan(high) ? 0 : high);
    return true;
}

/* To pass over a factor that makes no sense would give wrong numbers silently. */
static bool parse_factor(const hs_object *object, const char *name, bool *has, double *factor)
{
    numbers list;
    if (!read_numbers(object, name, &list))
        return false;
    const hs_value *value = hs_object_attribute(object, name);
    bool blank = !value || (!value->unusable && value->count == 0) ||
                 (value->type == HS_BYTES && !hs_object_text(object, name));
    bool single = list.count > 0;
    for (int64_t k = 1; k < hs_min(list.count, MAX_NUMBERS); k++)
        single &= list.items[k] == list.items[0];
    if (!single && !blank)
        return hs_fail("its attribute %s is not one number; use raw()", name);
    *has = single;
    *factor = single ? (double)list.items[0] : *factor;
    return true;
}

/* NetCDF has no booleans, so xarray writes bytes and says what they are. */
static bool is_xarrays_boolean(const hs_object *object)
{
    const char *dtype = hs_object_text(object, "dtype");
    return dtype && strcmp(dtype, "bool") == 0;
}

bool hs_parse_packing(const hs_object *object, hs_type *type, hs_packing *packing)
{
    memset(packing, 0, sizeof *packing);
    packing->scale = 1;
    if (*type == HS_BYTES)
        return true;
    const char *flag = hs_object_text(object, "_Unsigned");
    parser p = {object, *type == HS_BOOL ? HS_U8 : *type, false, packing};
    p.made_unsigned = is_signed(*type) && flag && strncasecmp(flag, "true", 4) == 0;
    p.type = (hs_type)(p.type + p.made_unsigned);
    if (!parse_fills(&p) || !parse_range(&p) ||
        !parse_factor(object, "scale_factor", &packing->has_scale, &packing->scale) ||
        !parse_factor(object, "add_offset", &packing->has_offset, &packing->offset))
        return false;
    bool boolean = *type == HS_BOOL || (p.type == HS_I8 && is_xarrays_boolean(object));
    *type = boolean && !packing->masked && !hs_is_packed(packing) ? HS_BOOL : p.type;
    return true;
}
