/* The public API on bound arrays, against plain loops. */
#include <math.h>
#include <string.h>

#include "api.h"

static const int sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};

static bool is_signed(h5sift_type type)
{
    return type >= H5SIFT_FLOAT16 || (type != H5SIFT_BOOL && type % 2 == 1);
}

/* A small whole number that the type holds exactly. */
static int64_t sample(h5sift_type type, int64_t index)
{
    int64_t value = index * 7919 % 101;
    return type == H5SIFT_BOOL ? value % 2 : value - (is_signed(type) ? 50 : 0);
}

static uint16_t float16_of(int64_t value)
{
    int exponent = 0;
    double fraction = frexp(fabs((double)value), &exponent);
    int bits = value ? (exponent + 14) << 10 | ((int)(fraction * 2048) & 1023) : 0;
    return (uint16_t)(bits | (value < 0) << 15);
}

static void store(char *to, h5sift_type type, int64_t value)
{
    if (type == H5SIFT_FLOAT16)
        memcpy(to, &(uint16_t){float16_of(value)}, 2);
    else if (type == H5SIFT_FLOAT32)
        memcpy(to, &(float){(float)value}, 4);
    else if (type == H5SIFT_FLOAT64)
        memcpy(to, &(double){(double)value}, 8);
    else
        memcpy(to, &value, (size_t)sizes[type]); /* little-endian */
}

/* This rank's part of the samples, `stride` bytes apart and `skew` bytes off alignment. With a
 * stride of zero, every element is sample 1. */
static void bind_samples(const char *name, h5sift_type type, int64_t stride, int skew)
{
    int64_t count = length_on(rank);
    int64_t span = count > 0 ? (count - 1) * llabs(stride) : 0;
    int64_t origin = skew + (stride < 0 ? span : 0);
    size_t bytes = (size_t)(skew + span + sizes[type]);
    char *host = memset(scratch(bytes), 0x7f, bytes);
    for (int64_t k = 0; k < count; k++)
        store(host + origin + k * stride, type, sample(type, stride ? first_on(rank) + k : 1));
    h5sift_array array = {
        (char *)placed(host, bytes) + origin, type, memory, 1, &count, &stride, 0};
    OK(h5sift_bind(query, name, &array));
}

static void test_type_and_stride(h5sift_type type, int64_t stride, int skew)
{
    renew();
    bind_samples("a", type, stride, skew);
    OK(h5sift_add_statements(query, "total = sum(float64(a) * index())\n"
                                    "kept = select a, index() where a > 0\n"
                                    "counts = histogram a bins 2 from -200 to 200"));
    OK(h5sift_run(query));
    int64_t length = first_on(ranks);
    int64_t total = 0;
    int64_t negative = 0;
    int64_t kept = 0;
    int64_t *indices = scratch((size_t)length * sizeof *indices);
    char *values = scratch((size_t)length * sizes[type]);
    for (int64_t k = 0; k < length; k++) {
        int64_t value = sample(type, stride ? k : 1);
        total += value * k;
        negative += value < 0;
        if (value > 0) {
            store(values + kept * sizes[type], type, value);
            indices[kept++] = k;
        }
    }
    const int64_t *counts = whole("counts", H5SIFT_INT64, 2);
    CHECK(real_result("total") == (double)total);
    CHECK(counts[0] == negative && counts[1] == length - negative);
    CHECK(!memcmp(whole("kept/index", H5SIFT_INT64, kept), indices, (size_t)kept * 8));
    CHECK(!memcmp(whole("kept/a", type, kept), values, (size_t)kept * sizes[type]));
    CHECK(h5sift_result_named(query, "kept/a")->examined == length);
}

static void test_every_type_and_stride(void)
{
    for (h5sift_type type = H5SIFT_BOOL; type <= H5SIFT_FLOAT64; type++) {
        int64_t size = sizes[type];
        const int64_t strides[] = {size, -size, 0, 3 * size, -(2 * size + 1)};
        for (size_t k = 0; k < sizeof strides / sizeof *strides; k++)
            test_type_and_stride(type, strides[k], 0);
        test_type_and_stride(type, size, 1);
    }
}

/* A cube in Fortran order, with its middle axis reversed. */
static void test_axes_of_a_transposed_view(void)
{
    enum { ROWS = 5, COLUMNS = 3 };
    renew();
    int64_t planes = length_on(rank);
    int64_t all_planes = first_on(ranks);
    size_t bytes = (size_t)planes * ROWS * COLUMNS * sizeof(int32_t);
    int32_t *host = scratch(bytes);
    int64_t *by_plane = scratch((size_t)all_planes * sizeof *by_plane);
    int64_t by_cell[ROWS * COLUMNS] = {0};
    for (int64_t k = 0; k < all_planes * ROWS * COLUMNS; k++) {
        int64_t plane = k / (ROWS * COLUMNS) - first_on(rank);
        int64_t value = sample(H5SIFT_INT32, k);
        by_plane[k / (ROWS * COLUMNS)] += value;
        by_cell[k % (ROWS * COLUMNS)] += value;
        if (plane >= 0 && plane < planes)
            host[(k % COLUMNS * ROWS + ROWS - 1 - k / COLUMNS % ROWS) * planes + plane] =
                (int32_t)value;
    }
    const int64_t shape[] = {planes, ROWS, COLUMNS};
    const int64_t strides[] = {4, -4 * planes, 4 * planes * ROWS};
    const int32_t *origin = (int32_t *)placed(host, bytes) + (ROWS - 1) * planes;
    OK(h5sift_bind(query, "a",
                   &(h5sift_array){origin, H5SIFT_INT32, memory, 3, shape, strides, 0}));
    OK(h5sift_add_statements(query, "p = sum(a) over 1, 2; c = sum(a) over 0; flat = a + 0"));
    OK(h5sift_run(query));
    CHECK(!memcmp(whole("p", H5SIFT_INT64, all_planes), by_plane, (size_t)all_planes * 8));
    CHECK(!memcmp(whole("c", H5SIFT_INT64, ROWS * COLUMNS), by_cell, sizeof by_cell));
    const int64_t *mine = local("flat", planes * ROWS * COLUMNS);
    for (int64_t k = 0; k < planes * ROWS * COLUMNS; k++)
        CHECK(mine[k] == sample(H5SIFT_INT32, first_on(rank) * ROWS * COLUMNS + k));
}

/* This rank's part of first + 0, 1, 2, ... times step. */
static double *ramp(double first, double step)
{
    double *values = scratch((size_t)length_on(rank) * sizeof *values);
    for (int64_t k = 0; k < length_on(rank); k++)
        values[k] = first + step * (double)(first_on(rank) + k);
    return values;
}

static double sum_of_ramp(double first, double step)
{
    double length = (double)first_on(ranks);
    return length * first + step * length * (length - 1) / 2;
}

static void test_replicated_arrays(void)
{
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    bind_doubles("w", (double[]){1, 10, 100}, 3, true);
    h5sift_array scalar = {placed(&(float){2.5F}, 4), H5SIFT_FLOAT32, memory, 0, NULL, NULL, true};
    OK(h5sift_bind(query, "scale", &scalar));
    OK(h5sift_add_statements(query, "once = sum(w); rows = select w where w > 5\n"
                                    "outer = sum(x[:, None] * w * scale) over 0"));
    OK(h5sift_run(query));
    CHECK(real_result("once") == 111);
    const double *rows = whole("rows/w", H5SIFT_FLOAT64, 2);
    CHECK(rows[0] == 10 && rows[1] == 100);
    const double *outer = whole("outer", H5SIFT_FLOAT64, 3);
    CHECK(outer[0] == 2.5 * sum_of_ramp(0, 1) && outer[2] == 100 * outer[0]);
}

static void test_nothing_anywhere(void)
{
    renew();
    h5sift_array empty = {NULL, H5SIFT_FLOAT32, memory, 1, &(int64_t){0}, NULL, false};
    OK(h5sift_bind(query, "x", &empty));
    OK(h5sift_add_statements(query, "n = count(x); m = mean(x); s = select x where x > 0"));
    OK(h5sift_run(query));
    CHECK(integer_result("n") == 0 && isnan(real_result("m")));
    whole("s/x", H5SIFT_FLOAT32, 0);
    local("s/x", 0);
}

static void test_changes_between_runs(void)
{
    int64_t count = length_on(rank);
    int64_t length = first_on(ranks);
    renew();
    void *place = bind_doubles("x", ramp(0, 1), count, false);
    OK(h5sift_add_statements(query, "s = sum(x); big = select x where x >= 1000; top = max(x)"));
    OK(h5sift_run(query));
    CHECK(real_result("s") == sum_of_ramp(0, 1));
    whole("big/x", H5SIFT_FLOAT64, length - 1000);

    overwrite(place, ramp(1000, 2), (size_t)count * sizeof(double));
    OK(h5sift_run(query));
    CHECK(real_result("s") == sum_of_ramp(1000, 2));
    CHECK(!memcmp(local("big/x", count), ramp(1000, 2), (size_t)count * sizeof(double)));

    bind_doubles("x", ramp(-1, -1), count, false);
    OK(h5sift_run(query));
    CHECK(real_result("s") == sum_of_ramp(-1, -1) && real_result("top") == -1);
    whole("big/x", H5SIFT_FLOAT64, 0);

    /* Particles come and go: only the last rank's length changes. */
    bool is_last = rank == ranks - 1;
    bind_doubles("x", is_last ? (double[]){3000, 4000} : scratch((size_t)count * sizeof(double)),
                 is_last ? 2 : count, false);
    OK(h5sift_run(query));
    CHECK(real_result("s") == 7000);
    CHECK(h5sift_result_named(query, "big/x")->examined == first_on(ranks - 1) + 2);

    bind_samples("x", H5SIFT_INT16, 2, 0);
    OK(h5sift_add_statements(query, "n = count(x)"));
    OK(h5sift_run(query));
    CHECK(integer_result("n") == length);
    CHECK(h5sift_result_named(query, "s")->type == H5SIFT_INT64);
}

/* An automatic range, a median and an earlier result all have to be found anew. */
static void test_later_passes_follow_the_contents(void)
{
    renew();
    int64_t length = first_on(ranks);
    void *place = bind_doubles("x", ramp(0, 0), length_on(rank), false);
    OK(h5sift_add_statements(query, "h = histogram x bins 4; m = median(x); n = count(x > m)"));
    for (int step = 1; step <= 2; step++) {
        overwrite(place, ramp(5, step), (size_t)length_on(rank) * sizeof(double));
        OK(h5sift_run(query));
        const double *edges = whole("h_edges_0", H5SIFT_FLOAT64, 5);
        CHECK(edges[0] == 5 && edges[4] == (double)(5 + step * (length - 1)));
        CHECK(real_result("m") == (edges[0] + edges[4]) / 2 && integer_result("n") == length / 2);
    }
}

/* Along the first axis some neighbours lie on other ranks. */
static void test_neighbours_of_a_bound_array(void)
{
    renew();
    int64_t length = first_on(ranks);
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "steps = count(x - shift(x, 0, 2) == 2)\n"
                                    "middles = count(rolling_mean(x, 0, 3) == x)\n"
                                    "total = max(cumsum(x, 0))"));
    OK(h5sift_run(query));
    CHECK(integer_result("steps") == length - 2 && integer_result("middles") == length - 2);
    CHECK(real_result("total") == (double)length * (double)(length - 1) / 2);
}

static void test_descriptions_and_parts(void)
{
    renew();
    int64_t length = first_on(ranks);
    double *x = ramp(0, 1);
    if (rank == 0)
        x[3] = NAN;
    bind_doubles("x", x, length_on(rank), false);
    OK(h5sift_add_statements(query, "h = histogram x logbins 2 from 10 to 1000 weight x"));
    OK(h5sift_add_job(query, "job", "odd = select x where x % 2 == 1 ignored", 31));
    OK(h5sift_prepare(query));
    CHECK(h5sift_result_count(query) == 5 && h5sift_result_named(query, "odd/x")->shape[0] == -1);
    OK(h5sift_run(query));
    for (int k = 0; k < h5sift_result_count(query); k++)
        CHECK(h5sift_result_named(query, h5sift_result_at(query, k)->path) ==
              h5sift_result_at(query, k));
    const h5sift_result *h = h5sift_result_named(query, "h");
    CHECK(h->role == H5SIFT_HISTOGRAM && h->bin_axes == 1 && h->log_bins == 1);
    CHECK(!strcmp(h->name, "h") && !strcmp(h->bin_labels[0], "x") &&
          strstr(h->statement, "logbins"));
    CHECK(h->missing == 1 && h->underflow[0] == 9 && h->overflow[0] == length - 1001);
    CHECK(h5sift_result_named(query, "h_sumw2")->role == H5SIFT_SUMW2);
    CHECK(h5sift_result_named(query, "h_edges_0")->role == H5SIFT_EDGES);
    if (rank == 0)
        CHECK(((const double *)local("h", 2))[0] == 4905);

    /* A window over the seam between ranks; the odd numbers lack 3. */
    double window[3] = {0, 0, -1};
    int64_t last = length / 2 - 2;
    int64_t first = last < 511 ? last - 1 : 510;
    OK(h5sift_copy_values(query, "odd/x", first, 2, window));
    CHECK(window[0] == (double)(2 * first + 3) && window[1] == window[0] + 2 && window[2] == -1);
}

static void test_fill_value_holds_on_every_rank(void)
{
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "gaps = max(int64(x)) by x edges [-2, -1, 5]\n"
                                    "full = max(int64(x)) by x edges [0, 2, 5]"));
    for (int run = 0; run < 2; run++) {
        OK(h5sift_run(query));
        const int64_t *fill = h5sift_result_named(query, "gaps")->fill_value;
        const int64_t *gaps = whole("gaps", H5SIFT_INT64, 2);
        CHECK(fill && gaps[0] == *fill && gaps[1] == 5);
        CHECK(!h5sift_result_named(query, "full")->fill_value);
    }
}

static void test_warnings_reach_every_rank(void)
{
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "m = mean(x)"));
    OK(h5sift_run(query));
    CHECK(h5sift_warning_count(query) == 0 && !h5sift_warning_at(query, 0));
    OK(h5sift_add_statements(query, "weight = x"));
    OK(h5sift_prepare(query));
    CHECK(h5sift_warning_count(query) == 1 && strstr(h5sift_warning_at(query, 0), "affect m"));
    OK(h5sift_run(query));
    CHECK(h5sift_warning_count(query) == 1 && strstr(h5sift_warning_at(query, 0), "affect m"));
    CHECK(!h5sift_warning_at(query, -1) && !h5sift_warning_at(query, 1));
}

static void test_writing_and_mixing_with_files(void)
{
    const char *path = temporary_file();
    int64_t length = first_on(ranks);
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "twice = 2 * x; few = select x where x % 100 == 0"));
    OK(h5sift_run(query));
    OK(h5sift_write(query, path));
    CHECK(((const double *)whole("twice", H5SIFT_FLOAT64, length))[7] == 14);

    renew();
    const h5sift_listing *listing = NULL;
    OK(h5sift_add_input(query, path));
    OK(h5sift_list(query, &listing));
    CHECK(listing->file_count == 1 && listing->dataset_count == 2);
    CHECK(listing->datasets[0]->axes == 1 && !listing->datasets[0]->dimensions[0]);
    bind_doubles("y", ramp(0, 2), length_on(rank), false);
    OK(h5sift_add_statements(query, "same = count(twice == y); total = sum(twice)\n"
                                    "found = count(y in \"/few/x\")"));
    OK(h5sift_run(query));
    CHECK(integer_result("same") == length && real_result("total") == sum_of_ramp(0, 2));
    CHECK(integer_result("found") == (length + 99) / 100);
    REFUSED(H5SIFT_FAILED, "input", h5sift_write(query, path));
}

static void test_plan_and_report(void)
{
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "h = histogram x bins 100 from 0 to 2000; s = sum(x)"));
    const h5sift_plan *plan = NULL;
    OK(h5sift_explain(query, &plan));
    CHECK(plan->passes == 1 && plan->ranks == ranks && plan->memory_budget >= plan->working_memory);
    OK(h5sift_run(query));
    CHECK(((const int64_t *)whole("h", H5SIFT_INT64, 100))[51] == (ranks > 2 ? 20 : 5));
    const h5sift_report *report = NULL;
    OK(h5sift_get_report(query, &report));
    CHECK(report->rank_count == (rank == 0 ? ranks : 0));
    bool on_device = memory == H5SIFT_DEVICE;
    for (int k = 0; k < report->rank_count; k++) {
        const h5sift_rank_report *of_rank = report->ranks[k];
        CHECK(of_rank->bytes == 8 * length_on(k) && of_rank->passes == 1 && *of_rank->host);
        CHECK((of_rank->gpu_tiles > 0) == (on_device && length_on(k) > 0));
        CHECK(of_rank->mpi_device_buffers == (on_device && ranks > 1 && mpi_is_cuda_aware()));
    }
    if (rank == 0 && on_device && ranks > 1)
        printf("MPI was given %s buffers\n", mpi_is_cuda_aware() ? "device" : "host");
}

static void test_cancelling(void)
{
    renew();
    bind_doubles("x", ramp(0, 1), length_on(rank), false);
    OK(h5sift_add_statements(query, "s = sum(x)"));
    if (rank == ranks - 1)
        h5sift_cancel(query);
    CHECK(h5sift_run(query) == H5SIFT_FAILED && *h5sift_message(query));
    OK(h5sift_run(query));
    CHECK(real_result("s") == sum_of_ramp(0, 1));
}

static void test_running_again_allocates_nothing(void)
{
    renew();
    int64_t count = length_on(rank);
    void *places[] = {bind_doubles("x", ramp(0, 1), count, false),
                      placed(ramp(1, 1), (size_t)count * sizeof(double))};
    OK(h5sift_add_statements(query, "rows = select x, index() where x > 1; v = var(x)\n"
                                    "h = histogram x bins 64 from 0 to 2000; s = sum(x)"));
    double sum = 0;
    start_counting_allocations(ranks > 1);
    OK(h5sift_run(query));
    OK(h5sift_copy_values(query, "s", 0, 1, &sum));
    CHECK(stop_counting_allocations() != 0);
    for (int step = 0; step < 4; step++) {
        h5sift_array x = {places[step % 2], H5SIFT_FLOAT64, memory, 1, &count, NULL, false};
        start_counting_allocations(ranks > 1 || memory == H5SIFT_DEVICE);
        OK(h5sift_bind(query, "x", &x));
        OK(h5sift_run(query));
        OK(h5sift_copy_values(query, "s", 0, 1, &sum));
        CHECK(stop_counting_allocations() <= 0);
        CHECK(sum == sum_of_ramp(step % 2, 1));
    }
}

/* Each element of row r is r * width + its column, so a row that is torn apart shows. */
static void test_unordered_rows_stay_whole(int64_t width)
{
    renew();
    int64_t rows = length_on(rank);
    int32_t *host = scratch((size_t)(rows * width) * sizeof *host);
    for (int64_t k = 0; k < rows * width; k++)
        host[k] = (int32_t)(first_on(rank) * width + k);
    void *data = placed(host, (size_t)(rows * width) * sizeof *host);
    OK(h5sift_bind(
        query, "a",
        &(h5sift_array){data, H5SIFT_INT32, memory, 2, (const int64_t[]){rows, width}, NULL, 0}));
    OK(h5sift_add_statements(query, "s = select a where a[:, 0] > 0 unordered"));
    OK(h5sift_run(query));
    int64_t kept = first_on(ranks) - 1;
    const int32_t *got = whole("s/a", H5SIFT_INT32, kept * width);
    bool *seen = scratch((size_t)kept + 1);
    for (int64_t k = 0; k < kept * width; k++) {
        int64_t row = got[k - k % width] / width;
        CHECK(row > 0 && row <= kept && got[k] == row * width + k % width);
        CHECK(seen[row] == (k % width > 0));
        seen[row] = true;
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* NumPy's linear interpolation among sorted values. */
static double quantile_of(const double *sorted, int64_t count, double fraction)
{
    if (count == 0)
        return NAN;
    double position = (double)(count - 1) * fraction;
    double onward = position - floor(position);
    double lower = sorted[(int64_t)position];
    double upper = sorted[(int64_t)ceil(position)];
    return onward < 0.5 ? lower + (upper - lower) * onward : upper - (upper - lower) * (1 - onward);
}

/* Element k of a cell. The cells differ in having ties, gaps, or no values at all. */
static double ranked_sample(int64_t cell, int64_t k, int round)
{
    uint64_t mixed = (uint64_t)(cell * 1000003 + k + round + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    if (cell % 4 == 3 || (cell % 4 == 2 && mixed >> 61 == 0))
        return NAN;
    return cell % 4 == 1 ? (double)(mixed >> 61) - 3 : ldexp((double)(mixed >> 11), -50) - 4;
}

/* `all` reads the array where it is, and the others compute their values. The array moves between
 * runs, at last to an address that is not aligned. */
static void test_quantiles(h5sift_type type, int64_t cells, int64_t length, bool cells_are_inner)
{
    static const double fractions[] = {0.5, 1, 0.013};
    renew();
    int64_t size = sizes[type];
    size_t bytes = (size_t)(cells * length * size + 1);
    const int64_t strides[] = {cells_are_inner ? size : length * size,
                               cells_are_inner ? cells * size : size};
    OK(h5sift_add_statements(query, "all = quantile(a, [0.5, 1, 0.013]) over 1\n"
                                    "some = median(-a) over 1 where index(1) > 0\n"
                                    "sides = median(-a) over 1 by index(1) edges [0, 1, 1e9]"));
    double *sorted = scratch((size_t)length * sizeof *sorted);
    for (int round = 0; round < (cells * length < 1000 ? 3 : 1); round++) {
        char *host = scratch(bytes);
        double *values = scratch((size_t)(cells * length) * sizeof *values);
        for (int64_t k = 0; k < cells * length; k++) {
            double value = ranked_sample(k / length, k % length, round);
            float narrow = (float)value;
            values[k] = size == 4 ? narrow : value;
            memcpy(host + round / 2 + k / length * strides[0] + k % length * strides[1],
                   size == 4 ? (void *)&narrow : &value, (size_t)size);
        }
        h5sift_array array = {(char *)placed(host, bytes) + round / 2, type,    memory, 2,
                              (const int64_t[]){cells, length},        strides, true};
        OK(h5sift_bind(query, "a", &array));
        OK(h5sift_run(query));
        const double *all = whole("all", H5SIFT_FLOAT64, 3 * cells);
        const double *some = whole("some", H5SIFT_FLOAT64, cells);
        const double *sides = whole("sides", H5SIFT_FLOAT64, 2 * cells);
        int64_t missing[2] = {0, 0};
        for (int64_t pair = 0; pair < 2 * cells; pair++) {
            int64_t cell = pair / 2;
            int64_t first = pair % 2;
            int64_t count = 0;
            for (int64_t k = first; k < length; k++)
                count += !isnan(sorted[count] = values[cell * length + k]);
            missing[first] += length - first - count;
            qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
            for (int k = 0; !first && k < 3; k++)
                CHECK(count ? all[3 * cell + k] == quantile_of(sorted, count, fractions[k])
                            : isnan(all[3 * cell + k]));
            CHECK(!first ||
                  (count ? some[cell] == -(sorted[(count - 1) / 2] + sorted[count / 2]) / 2
                         : isnan(some[cell])));
            double got = sides[2 * cell + first];
            double want = first ? some[cell] : -values[cell * length];
            CHECK(got == want || (isnan(got) && isnan(want)));
        }
        CHECK(h5sift_result_named(query, "all")->missing == missing[0]);
        CHECK(h5sift_result_named(query, "some")->missing == missing[1]);
    }
    const h5sift_report *report = NULL;
    OK(h5sift_get_report(query, &report));
    CHECK(memory == H5SIFT_HOST || ranks > 1 || report->ranks[0]->passes == 1);
}

/* A GPU has kernels for cells of several lengths. */
static void test_quantiles_of_each_length(void)
{
    static const int64_t shapes[][2] = {{300, 1}, {261, 3},  {5, 33},   {37, 256},
                                        {5, 365}, {9, 1024}, {5, 2500}, {4, 35001}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        test_quantiles(H5SIFT_FLOAT32, shapes[k][0], shapes[k][1], k % 2 == 1);
        test_quantiles(H5SIFT_FLOAT64, shapes[k][0], shapes[k][1], k % 2 == 0);
    }
}

/* Only the host can choose another fill value, or report a sum that overflows. */
static void test_integers_that_the_host_finishes(void)
{
    renew();
    for (int64_t odd = 0; odd < 3; odd++) {
        int64_t values[] = {5, odd == 1 ? INT64_MIN + 2 : -7};
        OK(h5sift_bind(query, "n",
                       &(h5sift_array){placed(values, sizeof values), H5SIFT_INT64, memory, 1,
                                       &(int64_t){2}, NULL, true}));
        if (odd == 0)
            OK(h5sift_add_statements(query, "low = min(n) by index() edges [0, 2, 4]"));
        OK(h5sift_run(query));
        const int64_t *fill = h5sift_result_named(query, "low")->fill_value;
        const int64_t *low = whole("low", H5SIFT_INT64, 2);
        CHECK(fill && low[0] == values[1] && low[1] == *fill && low[0] != *fill);
    }
    OK(h5sift_add_statements(query, "total = sum(n * 0 + 9000000000000000000)"));
    REFUSED(H5SIFT_FAILED, "passes 64 bits", h5sift_run(query));
}

void run_tests(void)
{
    test_every_type_and_stride();
    test_axes_of_a_transposed_view();
    test_unordered_rows_stay_whole(3);
    test_unordered_rows_stay_whole(41);
    test_replicated_arrays();
    test_nothing_anywhere();
    test_changes_between_runs();
    test_later_passes_follow_the_contents();
    test_neighbours_of_a_bound_array();
    test_descriptions_and_parts();
    test_fill_value_holds_on_every_rank();
    test_integers_that_the_host_finishes();
    test_cells_that_kernels_finish();
    test_quantiles_of_each_length();
    test_warnings_reach_every_rank();
    test_writing_and_mixing_with_files();
    test_plan_and_report();
    test_taking_results();
    test_cancelling();
    test_running_again_allocates_nothing();
}
