/* Random shapes, columns, bins and tables, rich in the cases that go wrong. */
#include "data.h"

#include <float.h>

#include "reference.h"

void draw_shape(trial *t)
{
    hs_shape *shape = &t->scan.shape;
    /* A few are large enough for many blocks of a GPU. */
    int64_t budget = !t->simple ? 6000 : one_in(t, 30) ? 300000 : 40000;
    shape->axes = one_in(t, 40) ? HS_MAX_AXES : DRAW_FROM(t, int, 1, 1, 2, 2, 2, 3, 3, 4, 5);
    int64_t start = draw(t, 0, shape->axes - 1);
    for (int k = 0; k < shape->axes; k++) {
        int64_t extent = DRAW_FROM(t, int, 1, 2, 3, 3, 4, 5, 8, 17, 31, 32, 33, 64, 100, 257, 1025);
        if (shape->axes > 5)
            extent = draw(t, 1, 2);
        else if (k == shape->axes - 1 && (budget > 100000 || one_in(t, 2)))
            extent = one_in(t, 2) ? budget : draw(t, budget - budget / 8, budget);
        extent = hs_min(extent, budget);
        shape->extent[(start + k) % shape->axes] = extent;
        budget /= extent;
    }
    if (one_in(t, 100))
        shape->extent[start] = 0;
}

static double draw_real(trial *t, int style)
{
    double unit = (double)(random_word(&t->seed) >> 11) * 0x1p-53;
    double edge = (double)draw(t, -40, 40) / 10;
    switch (style) {
    case 0:
        return 8 * unit - 4;
    case 1:
        return one_in(t, 2) ? edge : nextafter(edge, one_in(t, 2) ? INFINITY : -INFINITY);
    case 2:
        return one_in(t, 200) ? NAN : 4 * unit;
    case 3:
        return ldexp(unit - 0.5, (int)draw(t, -70, 70));
    case 4:
        return hs_f64_from_bits(random_word(&t->seed));
    default:
        return DRAW_FROM(t, double, 0, -0.0, 1, -1, 0.5, 2, NAN, INFINITY, -INFINITY, DBL_MAX,
                         DBL_TRUE_MIN, FLT_TRUE_MIN, 0x1p63, -0x1p63, 0x1p64, 1e9);
    }
}

static uint64_t draw_integer(trial *t, int style)
{
    switch (style) {
    case 0:
    case 1:
        return draw(t, -5, 20);
    case 2:
        return one_in(t, 8) ? draw(t, 0, 5) : 0;
    case 3:
    case 4:
        return random_word(&t->seed);
    default:
        return DRAW_FROM(t, int64_t, 0, 1, -1, 63, 64, INT8_MIN, INT16_MIN, INT16_MAX, INT32_MIN,
                         INT32_MAX, INT64_MIN, INT64_MAX);
    }
}

enum { STYLES = 6 };

static void draw_element(trial *t, char *to, hs_column column, int style)
{
    uint64_t word = draw_integer(t, style);
    if (column.type == HS_F64)
        memcpy(to, &(double){draw_real(t, style)}, sizeof(double));
    else if (column.type == HS_F32)
        memcpy(to, &(float){(float)draw_real(t, style)}, sizeof(float));
    else if (column.size == 1)
        memcpy(to, &(uint8_t){(uint8_t)word}, sizeof(uint8_t));
    else if (column.size == 2)
        memcpy(to, &(uint16_t){(uint16_t)word}, sizeof(uint16_t));
    else if (column.size == 4)
        memcpy(to, &(uint32_t){(uint32_t)word}, sizeof(uint32_t));
    else
        for (int k = 0; k < column.size; k += 8)
            memcpy(to + k, &word, hs_min(8, column.size - k));
}

hs_scalar draw_scalar(trial *t, hs_type type)
{
    hs_scalar scalar = {0};
    int style = one_in(t, 5) ? STYLES - 1 : 1;
    if (type == HS_BOOL)
        scalar.BOOL = one_in(t, 2);
    else
        draw_element(t, (char *)&scalar, (hs_column){type, hs_type_size(type)}, style);
    return scalar;
}

/* Sets the strides, and returns the bytes that they span. `first` is where index 0 lies. */
static int64_t draw_strides(trial *t, int64_t *strides, int size, int64_t *first)
{
    const hs_shape *shape = &t->scan.shape;
    bool packed = t->simple ? !one_in(t, 8) : one_in(t, 2);
    bool transposed = !packed && one_in(t, 3);
    int64_t span = size;
    if (!packed && one_in(t, 2))
        span = one_in(t, 3) ? size + draw(t, 1, 5) : size * draw(t, 2, 4);
    *first = packed && !one_in(t, 6) ? 0 : one_in(t, 2) ? size : draw(t, 0, 7);
    int64_t padding = *first;
    int broadcast_from = one_in(t, 8) ? (int)draw(t, 0, shape->axes) : shape->axes;
    for (int k = 0; k < shape->axes; k++) {
        int axis = transposed ? k : shape->axes - 1 - k;
        int64_t extent = hs_max(shape->extent[axis], 1);
        if (axis >= broadcast_from || (!packed && one_in(t, 6)))
            continue;
        strides[axis] = !packed && one_in(t, 4) ? -span : span;
        *first += strides[axis] < 0 ? span * (extent - 1) : 0;
        span = span * extent + (!packed && k < 4 && one_in(t, 4) ? size : 0);
    }
    return span + padding;
}

static int32_t add_column(trial *t, hs_column column)
{
    CHECK(t->scan.column_count < MAX_ENTRIES);
    t->columns[t->scan.column_count] = column;
    return t->scan.column_count++;
}

/* Steps to the next index of the shape, or returns false after the last. */
static bool next_index(const hs_shape *shape, int64_t *index)
{
    for (int axis = shape->axes - 1; axis >= 0; axis--) {
        if (++index[axis] < shape->extent[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

int32_t draw_column(trial *t, hs_type type)
{
    hs_column column = {type, type == HS_BYTES ? (int32_t)draw(t, 1, 20) : hs_type_size(type)};
    int32_t entry = add_column(t, column);
    stored_column *stored = &t->stored[entry];
    int64_t first = 0;
    stored->size = draw_strides(t, stored->view.strides, column.size, &first);
    stored->bytes = trial_allocate(t, stored->size, 1);
    stored->view.data = stored->bytes + first;
    int style = (int)draw(t, 0, STYLES - 1);
    int repeats = DRAW_FROM(t, int, 1, 1, 1, 1, 3, 200, 5000);
    char element[24];
    int64_t index[HS_MAX_AXES] = {0};
    draw_element(t, element, column, style);
    do {
        if (one_in(t, repeats))
            draw_element(t, element, column, style);
        memcpy((char *)stored_at(t, entry, index), element, column.size);
    } while (next_index(&t->scan.shape, index));
    return entry;
}

/* The positions are never negative, so that they can serve ARGMAX. */
int32_t draw_position(trial *t)
{
    const hs_shape *shape = &t->scan.shape;
    int32_t entry = add_column(t, (hs_column){HS_I64, 0});
    hs_view *view = &t->stored[entry].view;
    bool flat = !one_in(t, 3);
    view->origin = one_in(t, 3) ? INT64_C(1) << 33 : 0;
    int64_t span = 1;
    for (int axis = shape->axes - 1; axis >= 0; axis--) {
        view->strides[axis] = flat ? span : draw(t, -1, 2);
        view->origin += view->strides[axis] < 0 ? shape->extent[axis] : 0;
        span *= shape->extent[axis];
    }
    return entry;
}

int32_t draw_bins(trial *t, bool integers, int32_t most)
{
    CHECK(t->scan.bins_count < MAX_ENTRIES);
    hs_bins *bins = &t->bins[t->scan.bins_count];
    bins->count = DRAW_FROM(t, int32_t, 1, 2, 7, 12, 26, 40, 80, 256, 1000, 4096, 70000);
    bins->count = (int32_t)hs_min(bins->count, most);
    bins->spacing = integers ? HS_SPACING_INTEGER
                             : DRAW_FROM(t, hs_spacing, HS_SPACING_LINEAR, HS_SPACING_LINEAR,
                                         HS_SPACING_LOG, HS_SPACING_EXPLICIT);
    bins->first = DRAW_FROM(t, int64_t, 0, 0, -5, -5, 1, INT16_MIN, INT32_MAX, -(INT64_C(1) << 40));
    double low = bins->spacing == HS_SPACING_LOG ? DRAW_FROM(t, double, 1e-30, 0.1, 1)
                                                 : DRAW_FROM(t, double, -4, -4, 0, 3.9999);
    double high = DRAW_FROM(t, double, 4, 4, 4, 1e6);
    double *edges = trial_allocate(t, bins->count + 1, sizeof *edges);
    for (int32_t k = 0; k <= bins->count; k++) {
        double share = (double)k / bins->count;
        if (integers)
            edges[k] = (double)(bins->first + k) - 0.5;
        else if (k == bins->count)
            edges[k] = high;
        else if (bins->spacing == HS_SPACING_LOG)
            edges[k] = low * pow(high / low, share);
        else
            edges[k] =
                low + (high - low) * (bins->spacing == HS_SPACING_LINEAR ? share : sqrt(share));
    }
    bins->edges = edges;
    hs_bins_calibrate(bins);
    return t->scan.bins_count++;
}

static int compare_signed(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int32_t draw_table(trial *t, hs_opcode op, hs_type type)
{
    bool set = op == HS_OP_MEMBER;
    CHECK(t->scan.table_count < MAX_ENTRIES);
    hs_table *table = &t->tables[t->scan.table_count];
    table->count = set ? INT64_C(1) << draw(t, 0, 6) : draw(t, 1, 30);
    table->vacant = op == HS_OP_GATHER && type == HS_BOOL ? 1 : 7;
    table->narrow = op == HS_OP_GATHER ? hs_type_size(type) % 8 : 0;
    uint64_t *words = trial_allocate(t, table->count, sizeof *words);
    table->words = words;
    for (int64_t k = 0; k < table->count; k++)
        words[k] = set ? table->vacant : draw_integer(t, (int)draw(t, 0, STYLES - 1));
    for (int64_t k = 0; set && k < table->count / 2; k++) {
        uint64_t word = draw_integer(t, (int)draw(t, 0, STYLES - 1));
        words[hs_set_slot(table, word)] = word;
    }
    if (set && one_in(t, 2)) {
        table->is_bitmap = true;
        table->vacant = one_in(t, 4) ? draw_integer(t, (int)draw(t, 0, STYLES - 1))
                                     : (uint64_t)draw(t, -200, 20);
        for (int64_t k = 0; k < table->count; k++)
            words[k] = random_word(&t->seed) >> (k == table->count - 1);
    }
    for (int64_t k = 0; table->narrow == 1 && k < table->count; k++)
        words[k] &= UINT64_C(0x0101010101010101);
    if (op == HS_OP_SEARCH)
        qsort(words, (size_t)table->count, sizeof *words, compare_signed);
    return t->scan.table_count++;
}
