/* The file and h5sift_take_contents both get their attributes from here. */
#include "output/written_attributes.h"

#include <math.h>

static const int32_t one = 1;

static bool add_text(hs_arena *arena, hs_attribute_list *list, const char *name, const char *text)
{
    return text &&
           HS_APPEND(arena, list, (hs_attribute){name, HS_BYTES, (int64_t)strlen(text), text});
}

static bool add_number(hs_arena *arena, hs_attribute_list *list, const char *name, hs_type type,
                       const void *value)
{
    return HS_APPEND(arena, list, (hs_attribute){name, type, 1, value});
}

static bool has_attribute(const hs_result *result, const char *name)
{
    for (int32_t k = 0; k < result->attribute_count; k++)
        if (strcmp(result->attributes[k].name, name) == 0)
            return true;
    return false;
}

/* CF allows no missing value in a dimension's coordinate or in bounds, and bins hold none. Float16
 * is left out because netCDF cannot read it, and a masked one would read back as float32. */
static bool may_hold_nan(const hs_result *result)
{
    return (result->type == HS_F32 || result->type == HS_F64) &&
           (result->role == HS_ROLE_STATISTIC || result->role == HS_ROLE_EXPRESSION ||
            result->role == HS_ROLE_COLUMN || result->may_be_missing);
}

/* These attributes describe an input's own dimension scales, and would be wrong if they were copied
 * to the output. */
static bool is_reserved(const char *name)
{
    static const char *const reserved[] = {"CLASS",          "NAME",
                                           "DIMENSION_LIST", "REFERENCE_LIST",
                                           "_Netcdf4Dimid",  "_Netcdf4Coordinates"};
    for (int k = 0; k < HS_COUNT_OF(reserved); k++)
        if (strcmp(name, reserved[k]) == 0)
            return true;
    return false;
}

/* Adds what a reader must know beside the elements: which of them are missing, whether they are
 * booleans, and whether they are data at all. */
static bool add_reading_hints(hs_arena *arena, const hs_result *result, hs_attribute_list *list)
{
    static const float narrow_nan = NAN;
    static const double wide_nan = NAN;
    if ((result->role == HS_ROLE_EDGES || result->unattached) && !has_attribute(result, "cdi") &&
        !add_text(arena, list, "cdi", "ignore")) /* CDO would take it for a field */
        return false;
    if (result->type == HS_BOOL) /* xarray restores booleans by this */
        return has_attribute(result, "dtype") || add_text(arena, list, "dtype", "bool");
    if (has_attribute(result, "_FillValue"))
        return hs_is_float(result->type) ||
               add_number(arena, list, HS_MISSING_INTEGERS_ATTRIBUTE, HS_I32, &one);
    const void *nan = result->type == HS_F32 ? (const void *)&narrow_nan : &wide_nan;
    return !may_hold_nan(result) || add_number(arena, list, "_FillValue", result->type, nan);
}

bool hs_list_result_attributes(hs_arena *arena, const hs_result *result, hs_attribute_list *list)
{
    for (int32_t k = 0; k < result->attribute_count; k++)
        if (!is_reserved(result->attributes[k].name) &&
            !HS_APPEND(arena, list, result->attributes[k]))
            return false;
    return add_reading_hints(arena, result, list);
}

/* Gives the warnings as the lines of one string, since not every netCDF tool accepts an array of
 * strings. */
static bool add_warnings(hs_arena *arena, const hs_provenance *provenance, hs_attribute_list *list)
{
    const char *lines = "";
    for (int32_t k = 0; lines && k < provenance->warning_count; k++)
        lines = hs_arena_format(arena, "%s%s%s", lines, k ? "\n" : "", provenance->warnings[k]);
    return lines && (!*lines || add_text(arena, list, "warnings", lines));
}

/* Lists the scalar coordinates that no result names, as xarray does. */
static bool add_unattached(hs_arena *arena, const hs_result *const *results, int32_t count,
                           hs_attribute_list *list)
{
    const char *names = "";
    for (int32_t k = 0; names && k < count; k++)
        if (results[k]->unattached && results[k]->shape.axes == 0)
            names = hs_arena_format(arena, "%s%s%s", names, *names ? " " : "", results[k]->path);
    return names && (!*names || add_text(arena, list, "coordinates", names));
}

bool hs_list_root_attributes(hs_arena *arena, const hs_provenance *provenance,
                             const hs_result *const *results, int32_t count,
                             hs_attribute_list *list)
{
    return add_number(arena, list, HS_FORMAT_ATTRIBUTE, HS_I32, &one) &&
           add_text(arena, list, "history", provenance->history ? provenance->history : "") &&
           add_warnings(arena, provenance, list) && add_unattached(arena, results, count, list) &&
           (!provenance->conventions ||
            add_text(arena, list, "Conventions", provenance->conventions));
}
