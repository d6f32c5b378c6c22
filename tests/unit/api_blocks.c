/* Grids that are bound in blocks. Random statements on random decompositions must give what one
 * process gives for the whole grid, and a few are checked against plain loops too. */
#include <math.h>
#include <string.h>

#include "api.h"

enum { AXES = 3, TIME = 0, LAT = 1, LON = 2, MOST_RANKS = 16, TRIALS = 12, STATEMENTS = 6 };

typedef struct {
    int64_t start[AXES], extent[AXES];
} block;

static uint64_t dice;
static int64_t shape[AXES];
static const char *const dimensions[AXES] = {"time", "lat", "lon"};

/* All ranks roll the same numbers. */
static int64_t roll(int64_t sides)
{
    dice = dice * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (int64_t)((dice >> 33) % (uint64_t)sides);
}

/* Whole numbers add up exactly in any order, and all differ, so an extreme has one position. */
static double field(int64_t position)
{
    return position % 17 == 5 ? NAN : (double)(position * 389 % 1009);
}

static double other_field(int64_t position)
{
    return (double)(position * 7 % 23);
}

static double coordinate(int axis, int64_t index)
{
    static const double first[] = {0, -40, 0};
    static const double spacing[] = {12, 10, 30};
    return first[axis] + spacing[axis] * (double)index;
}

/* Cuts the grid at random, which may leave blocks empty, and deals the blocks out at random. Some
 * trials start from five blocks in a pinwheel, which no straight cut separates. */
static block random_block(void)
{
    block blocks[MOST_RANKS] = {{.extent = {shape[0], shape[1], shape[2]}}};
    int count = 1;
    if (ranks >= 5 && roll(2)) {
        int64_t rows = shape[LAT];
        int64_t columns = shape[LON];
        blocks[0] = (block){{0, 0, 0}, {shape[TIME], 2, 4}};
        blocks[1] = (block){{0, 0, 4}, {shape[TIME], 4, columns - 4}};
        blocks[2] = (block){{0, 4, 2}, {shape[TIME], rows - 4, columns - 2}};
        blocks[3] = (block){{0, 2, 0}, {shape[TIME], rows - 2, 2}};
        blocks[4] = (block){{0, 2, 2}, {shape[TIME], 2, 2}};
        count = 5;
    }
    for (; count < ranks; count++) {
        block *cut = &blocks[roll(count)];
        int64_t axis = roll(AXES);
        int64_t kept = roll(cut->extent[axis] + 1);
        blocks[count] = *cut;
        blocks[count].start[axis] += kept;
        blocks[count].extent[axis] -= kept;
        cut->extent[axis] = kept;
    }
    for (int last = ranks - 1; last > 0; last--) {
        int64_t other = roll(last + 1);
        block swapped = blocks[last];
        blocks[last] = blocks[other];
        blocks[other] = swapped;
    }
    return blocks[rank];
}

/* Binds a block that lies among ghost cells, whose values would spoil any result. */
static void bind_block(const char *name, double (*value)(int64_t), const block *own, int64_t ghosts)
{
    int64_t strides[AXES];
    int64_t bytes = sizeof(double);
    int64_t first = 0;
    bool is_fortran = roll(2);
    for (int k = 0; k < AXES; k++) {
        int axis = is_fortran ? k : AXES - 1 - k;
        strides[axis] = bytes;
        first += ghosts * bytes;
        bytes *= own->extent[axis] + 2 * ghosts;
    }
    double *cells = scratch((size_t)bytes);
    for (int64_t k = 0; k < bytes / 8; k++)
        cells[k] = 1e30;
    for (int64_t t = 0; t < own->extent[TIME]; t++)
        for (int64_t y = 0; y < own->extent[LAT]; y++)
            for (int64_t x = 0; x < own->extent[LON]; x++)
                cells[(first + t * strides[TIME] + y * strides[LAT] + x * strides[LON]) / 8] =
                    value(((own->start[TIME] + t) * shape[LAT] + own->start[LAT] + y) * shape[LON] +
                          own->start[LON] + x);
    char *data = (char *)placed(cells, (size_t)bytes) + first;
    OK(h5sift_bind(
        query, name,
        &(h5sift_array){data, H5SIFT_FLOAT64, memory, AXES, own->extent, strides, false}));
    OK(h5sift_place(query, name, shape, own->start));
}

static void bind_coordinate(int axis, const block *own)
{
    bool replicated = roll(2);
    int64_t start = replicated ? 0 : own->start[axis];
    int64_t count = replicated ? shape[axis] : own->extent[axis];
    double *values = scratch((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = coordinate(axis, start + k);
    bind_doubles(dimensions[axis], values, count, replicated);
    if (!replicated)
        OK(h5sift_place(query, dimensions[axis], &shape[axis], &start));
}

static void describe_grid(h5sift_query *described)
{
    OK(h5sift_describe(described, "t", "dimensions", "time lat lon"));
    OK(h5sift_describe(described, "u", "dimensions", " time  lat lon "));
    OK(h5sift_describe(described, "t", "units", "K"));
    OK(h5sift_describe(described, "time", "dimensions", "time"));
    OK(h5sift_describe(described, "time", "units", "days since 2001-01-01"));
    OK(h5sift_describe(described, "time", "calendar", "360_day"));
    OK(h5sift_describe(described, "lon", "units", "degrees_east"));
}

/* `u` has the same blocks as `t` in half of the trials. */
static void bind_random_grid(void)
{
    renew();
    shape[TIME] = 5 + roll(4);
    shape[LAT] = 5 + roll(5);
    shape[LON] = 12;
    block own = random_block();
    bind_block("t", field, &own, roll(3));
    block other = roll(2) ? own : random_block();
    bind_block("u", other_field, &other, roll(2));
    for (int axis = 0; axis < AXES; axis++)
        bind_coordinate(axis, &own);
    describe_grid(query);
}

static h5sift_query *query_of_whole_grid(void)
{
    h5sift_query *alone = h5sift_create();
    OK(h5sift_set(alone, "device", "cpu"));
    int64_t count = shape[TIME] * shape[LAT] * shape[LON];
    for (int k = 0; k < 2 + AXES; k++) {
        double *values = scratch((size_t)count * sizeof *values);
        for (int64_t at = 0; at < count; at++)
            values[at] = k == 0 ? field(at) : k == 1 ? other_field(at) : coordinate(k - 2, at);
        h5sift_array array = {.data = values,
                              .type = H5SIFT_FLOAT64,
                              .axes = k < 2 ? AXES : 1,
                              .shape = k < 2 ? shape : &shape[k - 2]};
        OK(h5sift_bind(alone, k == 0 ? "t" : k == 1 ? "u" : dimensions[k - 2], &array));
    }
    describe_grid(alone);
    return alone;
}

#define ANY(...) \
    ((const char *[]){__VA_ARGS__})[roll(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static void random_statement(char *text, size_t bytes, int number)
{
    const char *value =
        ANY("t", "t", "t + u", "t * lat", "t - time + lon", "t[1:, ::2, 3:-1]", "t[::-1, :, ::-5]",
            "t[:, ::-1] + index(lat)", "t - t[2]", "t + u[1, 3, 7]", "t[:, 1:] * index()",
            "shift(t, lon, 1) - t", "rolling_sum(u, lat, 3)", "cumsum(t, time)",
            "t[lat from -30 to 0]", "t[lon from -70 to 70]", "dims(t[:, 3:4], time, lat, lon)",
            "where(u > 9, t, -u)", "int16(u)");
    const char *over = ANY("", "over time", "over lat", "over lon", "over lat, lon", "over 0, 2");
    const char *one_axis = ANY("", "over time", "over lat", "over lon");
    const char *statistic = ANY("sum", "mean", "min", "max", "count", "median");
    switch (roll(10)) {
    case 0:
        snprintf(text, bytes, "r%d = %s", number, value);
        break;
    case 1:
        snprintf(text, bytes, "r%d = select %s as v, index() as i where (%s) > 12", number, value,
                 value);
        break;
    case 2:
        snprintf(text, bytes, "r%d = histogram %s bins 7 %s", number, value,
                 ANY("", "from 0 to 700"));
        break;
    case 3:
        snprintf(text, bytes, "r%d = %s(%s) %s", number, ANY("argmax", "argmin"), value, one_axis);
        break;
    case 4:
        snprintf(text, bytes, "r%d = quantile(%s, [0.25, 0.5]) %s", number, value, over);
        break;
    case 5:
        snprintf(text, bytes, "m%d = max(%s) %s; r%d = (%s) - m%d", number, value, over, number,
                 value, number);
        break;
    case 6:
        snprintf(text, bytes, "r%d = %s(t) over time by %s(time)", number, statistic,
                 ANY("monthly", "month"));
        break;
    case 7:
        snprintf(text, bytes, "s%d = select t, lat, u where t < 300; r%d = s%d.t[2:] * s%d.u[:-2]",
                 number, number, number, number);
        break;
    default:
        snprintf(text, bytes, "r%d = %s(%s) %s", number, statistic, value, over);
    }
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void check_result(h5sift_query *alone, const h5sift_result *wanted, const h5sift_result *got)
{
    CHECK(got && got->axes == wanted->axes && got->missing == wanted->missing);
    CHECK(same_text(got->units, wanted->units));
    int64_t count = 1;
    for (int axis = 0; axis < wanted->axes; axis++) {
        CHECK(got->shape[axis] == wanted->shape[axis]);
        /* Different slices of a dimension are numbered in the order of their passes. */
        const char *name = wanted->dimensions[axis];
        CHECK(name ? strncmp(got->dimensions[axis], name, strcspn(name, "_")) == 0
                   : !got->dimensions[axis]);
        if (wanted->role != H5SIFT_COORDINATE && h5sift_result_named(alone, name))
            check_result(alone, h5sift_result_named(alone, name),
                         h5sift_result_named(query, got->dimensions[axis]));
        count *= wanted->shape[axis];
    }
    size_t size = (size_t)wanted->element_size;
    const char *values = whole(got->path, wanted->type, count);
    char *expected = scratch((size_t)count * size);
    OK(h5sift_copy_values(alone, wanted->path, 0, count, expected));
    for (int64_t k = 0; k < count; k++) {
        bool same = memcmp(values + k * size, expected + k * size, size) == 0 ||
                    (wanted->type == H5SIFT_FLOAT64 && isnan(((const double *)values)[k]) &&
                     isnan(((const double *)expected)[k]));
        if (!same)
            fprintf(stderr, "%s differs at %lld: %s\n", wanted->path, (long long)k,
                    wanted->statement ? wanted->statement : "");
        CHECK(same);
    }
}

static void test_random_statements(void)
{
    bind_random_grid();
    h5sift_query *alone = query_of_whole_grid();
    for (int number = 0; number < STATEMENTS; number++) {
        char text[512];
        random_statement(text, sizeof text, number);
        OK(h5sift_add_statements(query, text));
        OK(h5sift_add_statements(alone, text));
    }
    OK(h5sift_run(query));
    OK(h5sift_run(alone));
    CHECK(h5sift_result_count(query) == h5sift_result_count(alone));
    for (int k = 0; k < h5sift_result_count(alone); k++) {
        const h5sift_result *wanted = h5sift_result_at(alone, k);
        if (wanted->role != H5SIFT_COORDINATE)
            check_result(alone, wanted, h5sift_result_named(query, wanted->path));
    }
    h5sift_destroy(alone);
}

/* One pass, run twice, since the second run reuses all that the first has set up. */
static void test_against_loops(void)
{
    bind_random_grid();
    OK(h5sift_add_statements(query, "zonal = sum(t) over time, lon; twice = 2 * t\n"
                                    "hot = select index() as i where t > 600"));
    int64_t count = shape[TIME] * shape[LAT] * shape[LON];
    double *sums = scratch((size_t)shape[LAT] * sizeof *sums);
    int64_t *positions = scratch((size_t)count * sizeof *positions);
    int64_t kept = 0;
    for (int64_t at = 0; at < count; at++) {
        sums[at / shape[LON] % shape[LAT]] += isnan(field(at)) ? 0 : field(at);
        if (field(at) > 600)
            positions[kept++] = at;
    }
    for (int run = 0; run < 2; run++) {
        OK(h5sift_run(query));
        const double *zonal = whole("zonal", H5SIFT_FLOAT64, shape[LAT]);
        const double *latitudes = whole("lat", H5SIFT_FLOAT64, shape[LAT]);
        for (int64_t y = 0; y < shape[LAT]; y++)
            CHECK(zonal[y] == sums[y] && latitudes[y] == coordinate(LAT, y));
        CHECK(memcmp(whole("hot/i", H5SIFT_INT64, kept), positions, (size_t)kept * 8) == 0);
        const double *twice = whole("twice", H5SIFT_FLOAT64, count);
        for (int64_t at = 0; at < count; at++)
            CHECK(isnan(field(at)) ? isnan(twice[at]) : twice[at] == 2 * field(at));
    }
    const h5sift_result *zonal = h5sift_result_named(query, "zonal");
    CHECK(same_text(zonal->dimensions[0], "lat") && same_text(zonal->units, "K"));
}

static void test_bad_blocks(void)
{
    static const double values[] = {1, 2, 3, 4};
    renew();
    int64_t length = (int64_t)2 * ranks;
    int64_t start = (int64_t)2 * rank;
    REFUSED(H5SIFT_MISTAKE, "h5sift_bind", h5sift_place(query, "x", &length, &start));
    REFUSED(H5SIFT_MISTAKE, "h5sift_bind", h5sift_describe(query, NULL, "units", "m"));
    bind_doubles("x", values, 2, false);
    OK(h5sift_add_statements(query, "s = sum(x)"));
    REFUSED(H5SIFT_MISTAKE, "NULL", h5sift_place(query, "x", &length, NULL));
    REFUSED(H5SIFT_MISTAKE, "outside", h5sift_place(query, "x", &length, &(int64_t){-1}));
    REFUSED(H5SIFT_MISTAKE, "outside", h5sift_place(query, "x", &length, &(int64_t){INT64_MAX}));
    REFUSED(H5SIFT_MISTAKE, "too large", h5sift_place(query, "x", &(int64_t){INT64_MAX}, &start));
    REFUSED(H5SIFT_MISTAKE, "names 2", h5sift_describe(query, "x", "dimensions", "a b"));
    REFUSED(H5SIFT_MISTAKE, "keys", h5sift_describe(query, "x", "colour", "red"));
    REFUSED(H5SIFT_MISTAKE, "keys", h5sift_describe(query, "x", NULL, NULL));
    OK(h5sift_place(query, "x", &(int64_t){length + 1}, &(int64_t){start + 1}));
    REFUSED(H5SIFT_MISTAKE, "no rank has the element [0]", h5sift_run(query));
    if (ranks > 1) {
        /* The overlap makes up for the gap, so the number of elements is right. */
        OK(h5sift_place(query, "x", &length, &(int64_t){start - (rank == 1)}));
        REFUSED(H5SIFT_MISTAKE, "ranks 0 and 1 overlap at the element [1]", h5sift_run(query));
        OK(h5sift_place(query, "x", &(int64_t){length + rank}, &start));
        REFUSED(H5SIFT_MISTAKE, "ranks differ", h5sift_run(query));
    }
    OK(h5sift_place(query, "x", &length, &start));
    bind_doubles("x", values, rank == ranks - 1 ? 3 : 2, false);
    REFUSED(H5SIFT_MISTAKE, "outside", h5sift_run(query));
    bind_doubles("x", values + 2, 2, false);
    bind_doubles("cell", values, 3, true);
    OK(h5sift_describe(query, "x", "dimensions", "cell"));
    REFUSED(H5SIFT_MISTAKE, "that coordinate has 3", h5sift_run(query));
    OK(h5sift_describe(query, "x", "dimensions", NULL));
    OK(h5sift_run(query));
    CHECK(real_result("s") == 7 * ranks);
}

void test_blocks(void)
{
    CHECK(ranks <= MOST_RANKS);
    const char *wanted = getenv("H5SIFT_TRIALS");
    long trials = wanted ? strtol(wanted, NULL, 10) : TRIALS;
    for (long trial = 0; trial < trials; trial++) {
        dice = (uint64_t)(trial * MOST_RANKS + ranks);
        test_random_statements();
        if (trial % 4 == 0)
            test_against_loops();
    }
    test_bad_blocks();
}
