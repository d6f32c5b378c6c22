/* Lists the attributes that are passed on, and copies them from an object. */
#include "input/catalog/cf/attributes.h"

#include "base/text.h"
#include "base/text_map.h"

static const char *const general[] = {"standard_name", "long_name",    "cell_methods",
                                      "coordinates",   "grid_mapping", "Conventions"};

/* xarray makes strings of an array of characters by its `_Encoding`. It fails if strings have that
 * too, so it comes last here, where it can be left out. */
static const char *const of_coordinates[] = {"axis", "positive", "_Encoding"};

/* These are the attributes of CF's appendix F, and then those in which GDAL and others keep a whole
 * projection. GDAL's GeoTransform is left out, since it would be wrong for a slice. */
static const char *const of_projections[] = {"grid_mapping_name",
                                             "azimuth_of_central_line",
                                             "crs_wkt",
                                             "earth_radius",
                                             "false_easting",
                                             "false_northing",
                                             "fixed_angle_axis",
                                             "geographic_crs_name",
                                             "geoid_name",
                                             "geopotential_datum_name",
                                             "grid_north_pole_latitude",
                                             "grid_north_pole_longitude",
                                             "horizontal_datum_name",
                                             "inverse_flattening",
                                             "latitude_of_projection_origin",
                                             "longitude_of_central_meridian",
                                             "longitude_of_prime_meridian",
                                             "longitude_of_projection_origin",
                                             "north_pole_grid_longitude",
                                             "perspective_point_height",
                                             "prime_meridian_name",
                                             "projected_crs_name",
                                             "reference_ellipsoid_name",
                                             "scale_factor_at_central_meridian",
                                             "scale_factor_at_projection_origin",
                                             "semi_major_axis",
                                             "semi_minor_axis",
                                             "standard_parallel",
                                             "straight_vertical_longitude_from_pole",
                                             "sweep_angle_axis",
                                             "towgs84",
                                             "spatial_ref",
                                             "epsg_code",
                                             "esri_pe_string",
                                             "proj4",
                                             "proj4_params",
                                             "proj4_string",
                                             "proj4text",
                                             "proj_params",
                                             "long_name"};

static bool add_names(hs_arena *arena, hs_map *wanted, const char *const *names, int count)
{
    for (int k = 0; k < count; k++)
        if (!hs_text_map_put(wanted, arena, names[k], names[k]))
            return false;
    return true;
}

bool hs_add_cf_attributes(hs_arena *arena, hs_map *wanted)
{
    return add_names(arena, wanted, general, HS_COUNT_OF(general)) &&
           add_names(arena, wanted, of_coordinates, HS_COUNT_OF(of_coordinates)) &&
           add_names(arena, wanted, of_projections, HS_COUNT_OF(of_projections));
}

bool hs_copy_text(hs_arena *arena, const hs_file_object *object, const char *name,
                  const char **text)
{
    const char *stored = hs_object_text(object, name);
    *text = NULL;
    if (!stored || hs_object_attribute(object, name)->count != 1)
        return true;
    char *copy = hs_valid_utf8(arena, stored);
    if (!copy)
        return false;
    for (size_t length = strlen(copy); length > 0 && copy[length - 1] == ' ';)
        copy[--length] = '\0';
    *text = *copy ? copy : NULL;
    return true;
}

static bool copy_attributes(hs_arena *arena, const hs_file_object *object, const char *const *names,
                            int count, hs_annotations *cf)
{
    HS_LIST(hs_attribute) copies = {0};
    for (int k = 0; k < count; k++) {
        const hs_attribute_value *value = hs_object_attribute(object, names[k]);
        if (!value || value->unusable || value->count == 0 || value->type == HS_F16)
            continue;
        hs_attribute copy = {names[k], value->type, value->count, value->elements};
        if (value->type == HS_BYTES) {
            const char *text = NULL;
            if (!hs_copy_text(arena, object, names[k], &text))
                return false;
            copy.count = text ? (int64_t)strlen(text) : 0;
            copy.values = text;
        }
        if (copy.values && !HS_APPEND(arena, &copies, copy))
            return false;
    }
    cf->attributes = copies.items;
    cf->attribute_count = copies.count;
    return true;
}

bool hs_copy_names(hs_arena *arena, const hs_file_object *object, hs_annotations *cf)
{
    hs_quantity *quantity = &cf->quantity;
    bool is_decoded = object->strings != NULL;
    return hs_copy_text(arena, object, "standard_name", &quantity->standard_name) &&
           hs_copy_text(arena, object, "long_name", &quantity->long_name) &&
           hs_copy_text(arena, object, "cell_methods", &quantity->cell_methods) &&
           hs_copy_text(arena, object, "positive", &quantity->positive) &&
           copy_attributes(arena, object, of_coordinates, HS_COUNT_OF(of_coordinates) - is_decoded,
                           cf);
}

bool hs_copy_projection(hs_arena *arena, const hs_file_object *object, hs_annotations *cf)
{
    return copy_attributes(arena, object, of_projections, HS_COUNT_OF(of_projections), cf);
}
