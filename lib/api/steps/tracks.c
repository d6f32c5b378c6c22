/* A track outlives the run whose result it describes, so it copies all that it keeps. */
#include "api/steps/tracks.h"

#include "input/model/paths.h"

#define STEP "step"
#define TIME "time"

static bool keep_text(hs_arena *arena, const char **text)
{
    return !*text || (*text = hs_text_copy(arena, *text));
}

static hs_attribute *attribute_named(const hs_track *track, const char *name)
{
    for (int32_t k = 0; k < track->attributes.count; k++)
        if (strcmp(track->attributes.items[k].name, name) == 0)
            return &track->attributes.items[k];
    return NULL;
}

static bool add_attribute(hs_arena *arena, hs_track *track, hs_attribute attribute)
{
    int64_t bytes = attribute.type == HS_BYTES ? attribute.count + 1
                                               : attribute.count * hs_type_size(attribute.type);
    attribute.values = hs_arena_copy(arena, attribute.values, (size_t)bytes);
    return attribute.values && keep_text(arena, &attribute.name) &&
           HS_APPEND(arena, &track->attributes, attribute);
}

static bool add_text(hs_arena *arena, hs_track *track, const char *name, const char *text)
{
    return !text ||
           add_attribute(arena, track, (hs_attribute){name, HS_BYTES, (int64_t)strlen(text), text});
}

static bool is_tally(const hs_attribute *attribute)
{
    return attribute->type == HS_I64 &&
           (strcmp(attribute->name, "missing") == 0 || strcmp(attribute->name, "underflow") == 0 ||
            strcmp(attribute->name, "overflow") == 0);
}

static bool name_time_as_coordinate(hs_arena *arena, hs_track *track)
{
    hs_attribute *named = attribute_named(track, "coordinates");
    if (!named || named->type != HS_BYTES)
        return named || add_text(arena, track, "coordinates", TIME);
    named->values = hs_arena_format(arena, "%s " TIME, (const char *)named->values);
    named->count += (int64_t)sizeof TIME;
    return named->values;
}

bool hs_merge_attributes(hs_arena *arena, hs_track *track, const hs_result *result)
{
    bool is_first = track->attributes.count == 0;
    for (int32_t k = 0; k < result->attribute_count; k++) {
        const hs_attribute *given = &result->attributes[k];
        hs_attribute *kept = attribute_named(track, given->name);
        if (!kept && !add_attribute(arena, track, *given))
            return false;
        if (!kept || !is_tally(given) || !is_tally(kept) || kept->count != given->count)
            continue;
        for (int64_t axis = 0; axis < given->count; axis++)
            ((int64_t *)kept->values)[axis] += ((const int64_t *)given->values)[axis];
    }
    return !is_first || track->kind != HS_TRACK_STEPPED || name_time_as_coordinate(arena, track);
}

/* ---- Laying out ---- */

static hs_track_kind kind_of(const hs_result *result)
{
    if (result->role == HS_ROLE_EDGES || result->role == HS_ROLE_COORDINATE)
        return HS_TRACK_CONSTANT;
    return result->role == HS_ROLE_COLUMN && result->shape.axes > 0 ? HS_TRACK_GROWING
                                                                    : HS_TRACK_STEPPED;
}

static bool follow_result(hs_arena *arena, const hs_result *given, hs_track *track)
{
    track->kind = kind_of(given);
    int added = track->kind == HS_TRACK_STEPPED;
    if (given->shape.axes + added > HS_MAX_AXES)
        return hs_mistake("%s has too many axes to gain another", given->path);
    hs_result *result = &track->result;
    /* Only `step` is unlimited, so that series join along it. */
    *result = (hs_result){.path = given->path,
                          .name = given->name,
                          .role = given->role,
                          .type = given->type,
                          .size = given->size,
                          .padding = given->padding,
                          .shape.axes = given->shape.axes + added,
                          .dimensions = HS_NEW(arena, const char *, given->shape.axes + 1),
                          .unlimited = (uint32_t)added,
                          .auxiliary = given->auxiliary,
                          .may_be_missing = given->may_be_missing,
                          .unattached = given->unattached,
                          .variable_length = given->variable_length};
    if (!result->dimensions)
        return false;
    result->dimensions[0] = STEP;
    bool ok = keep_text(arena, &result->path) && keep_text(arena, &result->name);
    for (int axis = 0; ok && axis < given->shape.axes; axis++) {
        result->shape.extent[axis + added] = given->shape.extent[axis];
        result->dimensions[axis + added] = given->dimensions[axis];
        ok = keep_text(arena, &result->dimensions[axis + added]);
    }
    if (track->kind == HS_TRACK_GROWING) {
        result->shape.extent[0] = 0;
        result->dimensions[0] = NULL;
    }
    if (!ok || !given->variable_length)
        return ok;
    int64_t bytes = hs_product(given->shape.extent, given->shape.axes) * given->size;
    return (result->data = hs_arena_copy(arena, given->data, (size_t)bytes)) != NULL;
}

static hs_track list_along_steps(hs_track_kind kind, const char *path, hs_role role, hs_type type)
{
    static const char *along_steps[] = {STEP};
    return (hs_track){.kind = kind,
                      .result = {.path = path,
                                 .role = role,
                                 .type = type,
                                 .size = hs_type_size(type),
                                 .shape.axes = 1,
                                 .dimensions = along_steps,
                                 .unlimited = 1,
                                 .auxiliary = kind == HS_TRACK_TIME}};
}

static bool is_named(const char *path, const char *name)
{
    size_t length = strlen(name);
    return path && strncmp(path, name, length) == 0 && (!path[length] || path[length] == '/');
}

static bool check_free(const hs_result *results, int32_t count, const char *name)
{
    for (const hs_result *result = results; result < results + count; result++) {
        bool taken = is_named(result->path, name);
        for (int axis = 0; axis < result->shape.axes; axis++)
            taken |= is_named(result->dimensions[axis], name);
        if (taken)
            return hs_mistake("a series needs the name '%s' for itself, but %s has it as its name "
                              "or a dimension's: rename that",
                              name, result->path);
    }
    return true;
}

/* The columns of a selection follow each other among the results. */
static bool add_counts(hs_arena *arena, const hs_result *results, int32_t count, hs_tracks *tracks)
{
    const char *previous = "";
    for (int32_t k = 0; k < count; k++) {
        if (kind_of(&results[k]) != HS_TRACK_GROWING || strcmp(results[k].name, previous) == 0)
            continue;
        previous = results[k].name;
        const char *path = hs_arena_format(arena, "%s_counts", previous);
        hs_track counts = list_along_steps(HS_TRACK_COUNTS, path, HS_ROLE_STATISTIC, HS_I64);
        counts.source = k;
        if (!path || !check_free(results, count, path) ||
            !name_time_as_coordinate(arena, &counts) || !HS_APPEND(arena, tracks, counts))
            return false;
    }
    return true;
}

bool hs_lay_out_tracks(hs_arena *arena, const hs_result *results, int32_t count,
                       const hs_array *clock, hs_tracks *tracks)
{
    if (!check_free(results, count, STEP) || !check_free(results, count, TIME))
        return false;
    for (int32_t k = 0; k < count; k++) {
        hs_track track = {.source = k};
        if (!follow_result(arena, &results[k], &track) || !HS_APPEND(arena, tracks, track))
            return false;
    }
    hs_track time = list_along_steps(HS_TRACK_TIME, TIME, HS_ROLE_COORDINATE, HS_F64);
    return add_counts(arena, results, count, tracks) &&
           (!clock || (add_text(arena, &time, "units", clock->units) &&
                       add_text(arena, &time, "calendar", clock->calendar))) &&
           HS_APPEND(arena, tracks, time);
}

/* ---- Later steps ---- */

static bool check_shape(const hs_track *track, const hs_result *given)
{
    int added = track->kind == HS_TRACK_STEPPED;
    const hs_shape *kept = &track->result.shape;
    if (given->type != track->result.type || given->size != track->result.size ||
        given->shape.axes + added != kept->axes)
        return hs_mistake("%s has another type or number of axes than in the earlier steps",
                          given->path);
    for (int axis = track->kind == HS_TRACK_GROWING; axis < given->shape.axes; axis++)
        if (given->shape.extent[axis] != kept->extent[axis + added])
            return hs_mistake("%s has %lld elements along axis %d, and had %lld in the earlier "
                              "steps; only the rows of a selection may change in number",
                              given->path, (long long)given->shape.extent[axis], axis,
                              (long long)kept->extent[axis + added]);
    return true;
}

static const char *units_of(const hs_track *track)
{
    const hs_attribute *units = attribute_named(track, "units");
    return units && units->type == HS_BYTES ? units->values : "";
}

bool hs_check_step(const hs_tracks *tracks, const hs_result *results, int32_t count)
{
    bool same = count < tracks->count && tracks->items[count].kind >= HS_TRACK_COUNTS;
    for (int32_t k = 0; same && k < count; k++)
        same = tracks->items[k].kind == kind_of(&results[k]) &&
               strcmp(tracks->items[k].result.path, results[k].path) == 0;
    if (!same)
        return hs_mistake("the results are not those of the earlier steps; "
                          "h5sift_clear_statements starts a new series");
    const hs_result *column = NULL;
    for (int32_t k = 0; k < count; k++) {
        const hs_track *track = &tracks->items[k];
        const hs_result *given = &results[k];
        if (!check_shape(track, given))
            return false;
        if (track->attributes.count > 0 &&
            strcmp(units_of(track), given->units ? given->units : "") != 0)
            return hs_mistake("%s has other units than in the earlier steps", given->path);
        if (track->kind != HS_TRACK_GROWING)
            continue;
        if (column && strcmp(column->name, given->name) == 0 &&
            column->shape.extent[0] != given->shape.extent[0])
            return hs_mistake("%s and %s differ in length, so no one count fits both: select them "
                              "in separate statements",
                              column->path, given->path);
        column = given;
    }
    return true;
}
