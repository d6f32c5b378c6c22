/* Checks the order of a joined coordinate from the first and last value of each piece. */
#include "input/catalog/order.h"

#include <math.h>

#include "input/model/conventions.h"
#include "input/model/paths.h"

/* The first and last coordinate of one piece. A long double holds 64-bit identifiers and nanosecond
 * times exactly. */
typedef struct {
    const hs_part *part;
    long double first, last;
    double rounding; /* the error that a change of units may have brought */
} piece_range;

/* Finds a piece's range in the units of the joined array. Returns false if either end is unknown or
 * missing. */
static bool range_of(const hs_part *part, const hs_conversion *conversion, piece_range *found)
{
    const hs_coordinate_ends ends = hs_ends_in(part->metadata, part->object);
    if (!ends.known)
        return false;
    const hs_attribute_value values = {.type = ends.type, .elements = ends.values};
    long double numbers[2];
    for (int k = 0; k < 2; k++) {
        numbers[k] = hs_attribute_number(&values, k);
        bool missing = isnan(numbers[k]) || numbers[k] == INT64_MIN;
        for (int fill = 0; ends.type != HS_F64 && fill < conversion->packing.fill_count; fill++)
            missing |= ends.values[k].U64 == conversion->packing.fills[fill].U64;
        double time = (double)numbers[k];
        if (missing || !hs_change_times(&conversion->time, &time, 1))
            return false;
        numbers[k] = conversion->time.ticks > 0 ? time : numbers[k];
    }
    *found = (piece_range){part, numbers[0], numbers[1], 0};
    const hs_time_change *change = &conversion->time;
    if (change->new_ticks > 0)
        found->rounding =
            (fabs((double)numbers[0]) + fabs(change->shift / change->new_ticks)) * 0x1p-50;
    return true;
}

static int direction_of(long double from, long double to, double rounding)
{
    return (to - from > rounding) - (from - to > rounding);
}

/* Whether a step rises or falls as the earlier ones did. The first step sets the direction. */
static bool keeps_direction(int *direction, int step)
{
    *direction = *direction ? *direction : step;
    return step != 0 && step == *direction;
}

static const char *describe_disorder(hs_arena *arena, const piece_range *a, const piece_range *b)
{
    const char *name = hs_last_name(a->part->object->path);
    const char *file = a->part->metadata->file;
    const char *next = b->part->metadata->file;
    if (a->first == b->first && a->last == b->last)
        return hs_arena_format(
            arena,
            "%s and %s have the same %s, and are joined along it, so it repeats; "
            "if they are ensemble members or separate maps, stack() or `by file()` keeps "
            "them apart",
            file, next, name);
    return hs_arena_format(arena,
                           "the joined %s repeats or runs backwards from %s (%.15Lg to %.15Lg) to "
                           "%s (%.15Lg to %.15Lg); give the files in order and without overlap, or "
                           "keep them apart with stack() or `by file()`",
                           name, file, a->first, a->last, next, b->first, b->last);
}

bool hs_check_order(hs_arena *arena, const hs_parts *parts, const hs_conversion *conversions,
                    const int32_t *kinds, const char **warning)
{
    /* Identifiers come in any order, so for them only a piece that repeats its neighbour counts. */
    bool unsorted = false;
    for (int32_t k = 0; k < parts->count; k++)
        unsorted |= parts->items[k].object->ends.unsorted;
    piece_range before = {0};
    int direction = 0;
    for (int32_t k = 0; k < parts->count; k++) {
        piece_range own;
        if (!range_of(&parts->items[k], &conversions[kinds[k]], &own))
            continue;
        int step = direction_of(before.last, own.first, before.rounding + own.rounding);
        bool in_order = !before.part || keeps_direction(&direction, step);
        in_order &= own.first == own.last ||
                    keeps_direction(&direction, direction_of(own.first, own.last, 0));
        if (unsorted)
            in_order = own.first != before.first || own.last != before.last;
        /* Only different files get a warning. The groups that a wildcard matches within one file,
         * such as time steps, often share a grid. */
        if (!in_order && before.part && before.part->metadata != own.part->metadata)
            return (*warning = describe_disorder(arena, &before, &own)) != NULL;
        before = own;
    }
    return true;
}
