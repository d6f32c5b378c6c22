/* Time loops: arrays whose lengths change, series of steps, and calls at the wrong time. */
#include <math.h>
#include <string.h>

#include "api.h"

#define MISTAKE(word, call) REFUSED(H5SIFT_MISTAKE, word, call)

enum { MOST_ROWS = 3000, STEPS = 12 };

/* Lengths rise and fall, pass through 0 and 1, and once outgrow their spare rows. */
static int64_t rows_at(int step, int which_rank)
{
    static const int64_t rows[STEPS] = {40, 41, 7, 0, 1, 900, 3, 1040, MOST_ROWS, 2, 0, 77};
    return rows[(step + (step > 4 ? which_rank * 5 : 0)) % STEPS];
}

static double energy_at(int step, int64_t row)
{
    return (row + step) % 13 == 4 ? NAN : (double)((row * 31 + step) % 101);
}

static int64_t rows_before(int step, int which_rank)
{
    int64_t rows = 0;
    for (int earlier = 0; earlier < which_rank; earlier++)
        rows += rows_at(step, earlier);
    return rows;
}

typedef struct {
    void *e, *p, *id;
} particles;

/* Binds a stretch of one step's particles. `p` has three columns. On the host they are in Fortran's
 * order, so their stride follows the length. */
static void bind_particles(h5sift_query *to, particles *at, int step, int64_t first, int64_t rows)
{
    static double energies[MOST_ROWS * 8];
    static double places[MOST_ROWS * 8 * 3];
    static int32_t ids[MOST_ROWS * 8];
    CHECK(rows <= (int64_t)MOST_ROWS * 8);
    const int64_t strides[] = {memory == H5SIFT_HOST ? 8 : 24,
                               memory == H5SIFT_HOST ? 8 * rows : 8};
    for (int64_t row = 0; row < rows; row++) {
        energies[row] = energy_at(step, first + row);
        ids[row] = (int32_t)((first + row) * 7 % 1001);
        for (int64_t k = 0; k < 3; k++)
            places[(row * strides[0] + k * strides[1]) / 8] = (double)((first + row + k) % 9);
    }
    particles data = at ? *at : (particles){energies, places, ids};
    h5sift_memory where = at ? memory : H5SIFT_HOST;
    if (at && rows > 0) {
        overwrite(at->e, energies, (size_t)rows * 8);
        overwrite(at->p, places, (size_t)rows * 24);
        overwrite(at->id, ids, (size_t)rows * 4);
    }
    const int64_t shape[] = {rows, 3};
    OK(h5sift_bind(to, "e", &(h5sift_array){data.e, H5SIFT_FLOAT64, where, 1, shape, NULL, false}));
    OK(h5sift_bind(to, "id", &(h5sift_array){data.id, H5SIFT_INT32, where, 1, shape, NULL, false}));
    OK(h5sift_bind(to, "p",
                   &(h5sift_array){data.p, H5SIFT_FLOAT64, where, 2, shape, strides, false}));
}

static particles allocate_particles(void)
{
    const size_t bytes = (size_t)MOST_ROWS * 24;
    const void *zeros = scratch(bytes);
    return (particles){placed(zeros, bytes), placed(zeros, bytes), placed(zeros, bytes)};
}

static void check_same_result(h5sift_query *fresh, const h5sift_result *wanted)
{
    const h5sift_result *got = h5sift_result_named(query, wanted->path);
    CHECK(got && got->type == wanted->type && got->axes == wanted->axes);
    CHECK(got->missing == wanted->missing && got->examined == wanted->examined);
    CHECK(!got->fill_value == !wanted->fill_value);
    int64_t count = 1;
    for (int axis = 0; axis < got->axes; axis++) {
        CHECK(got->shape[axis] == wanted->shape[axis]);
        count *= got->shape[axis];
    }
    size_t bytes = (size_t)count * got->element_size;
    char *values = malloc(2 * bytes + 1);
    CHECK(values);
    OK(h5sift_copy_values(query, got->path, 0, count, values));
    OK(h5sift_copy_values(fresh, got->path, 0, count, values + bytes));
    if (memcmp(values, values + bytes, bytes) != 0)
        api_failed(__FILE__, __LINE__, wanted->path);
    free(values);
}

/* Every step must give what a new query gives for all of that step's rows. */
static void test_changing_lengths(const char *statements)
{
    renew();
    particles own = allocate_particles();
    OK(h5sift_add_statements(query, statements));
    for (int step = 0; step < STEPS; step++) {
        bind_particles(query, &own, step, rows_before(step, rank), rows_at(step, rank));
        h5sift_status status = h5sift_run(query);
        h5sift_query *fresh = h5sift_create();
        OK(h5sift_set(fresh, "device", "cpu"));
        bind_particles(fresh, NULL, step, 0, rows_before(step, ranks));
        OK(h5sift_add_statements(fresh, statements));
        CHECK(h5sift_run(fresh) == status);
        CHECK(status == H5SIFT_OK || rows_before(step, ranks) < 5);
        for (int k = 0; status == H5SIFT_OK && k < h5sift_result_count(fresh); k++)
            check_same_result(fresh, h5sift_result_at(fresh, k));
        h5sift_destroy(fresh);
    }
}

/* The rows of a placed array move between the ranks, while a joined one has spare rows. */
static void test_moving_blocks(void)
{
    static const double values[] = {1, 1, 1, 1};
    renew();
    OK(h5sift_add_statements(query, "s = sum(x * (index() + 1) * first); n = sum(y)"));
    const double weight = rank == 0;
    for (int64_t step = 0; step < 4; step++) {
        int64_t length = ranks;
        int64_t start = (rank + step) % ranks;
        bind_doubles("x", values, 1, false);
        bind_doubles("first", &weight, 1, false);
        bind_doubles("y", values, step + 1, false);
        OK(h5sift_place(query, "x", &length, &start));
        OK(h5sift_place(query, "first", &length, &start));
        OK(h5sift_run(query));
        CHECK(real_result("s") == (double)(step % ranks + 1));
        CHECK(real_result("n") == (double)((step + 1) * ranks));
    }
}

static void test_new_lengths_allocate_nothing(void)
{
    renew();
    particles own = allocate_particles();
    OK(h5sift_add_statements(query, "m = mean(e * p[:, 1]); h = histogram e bins 9 from 0 to 99\n"
                                    "hot = select id, index() where e > 50"));
    for (int step = 0; step < 8; step++) {
        bind_particles(query, &own, 0, 0, 1000 - 100 * step);
        start_counting_allocations(true);
        OK(h5sift_run(query));
        CHECK(stop_counting_allocations() <= 0 || step < 2 || memory == H5SIFT_DEVICE);
    }
    /* Columns that part ways are still a mistake. */
    const int64_t rows = 301;
    OK(h5sift_bind(query, "e",
                   &(h5sift_array){own.e, H5SIFT_FLOAT64, memory, 1, &rows, NULL, false}));
    CHECK(h5sift_run(query) == H5SIFT_MISTAKE);
}

/* Reads a series back, and compares it with plain loops. */
static void check_series(const char *file, int steps)
{
    renew();
    OK(h5sift_add_input(query, file));
    OK(h5sift_add_statements(query, "t = time; n = hot_counts; s = total; rows = \"hot/i\"; b = h\n"
                                    "across = sum(h) over step"));
    OK(h5sift_run(query));
    const double *times = whole("t", H5SIFT_FLOAT64, steps);
    const double *totals = whole("s", H5SIFT_FLOAT64, steps);
    const int64_t *counts = whole("n", H5SIFT_INT64, steps);
    const int64_t *bins = whole("b", H5SIFT_INT64, (int64_t)2 * steps);
    int64_t all = 0;
    for (int step = 0; step < steps; step++)
        all += counts[step];
    const int64_t *positions = whole("rows", H5SIFT_INT64, all);
    for (int step = 0; step < steps; step++) {
        double total = 0;
        int64_t kept = 0;
        int64_t low = 0;
        for (int64_t row = 0; row < rows_before(step, ranks); row++) {
            double energy = energy_at(step, row);
            total += isnan(energy) ? 0 : energy;
            low += energy < 60;
            if (energy > 30)
                CHECK(kept < counts[step] && positions[kept++] == row);
        }
        CHECK(times[step] == 0.5 * step && totals[step] == total && counts[step] == kept);
        CHECK(bins[(int64_t)2 * step] == low);
        positions += kept;
    }
}

static void test_series(bool fails)
{
    renew();
    particles own = allocate_particles();
    const char *file = temporary_file();
    OK(h5sift_set(query, "memory", "1M")); /* Most of the series goes to the scratch file. */
    OK(h5sift_add_statements(query, "total = sum(e); h = histogram e bins 2 from 0 to 120\n"
                                    "hot = select index() as i, p where e > 30"));
    MISTAKE("run the query first", h5sift_record(query, 0));
    for (int step = 0; step < STEPS; step++) {
        bind_particles(query, &own, step, rows_before(step, rank), rows_at(step, rank));
        OK(h5sift_run(query));
        OK(h5sift_record(query, 0.5 * step));
        if (step == 2)
            OK(h5sift_write(query, file));
    }
    MISTAKE("finite", h5sift_record(query, INFINITY));
    if (fails) {
        setenv("H5SIFT_FAULT", "record:0", 1);
        CHECK(h5sift_record(query, 99) == H5SIFT_FAILED);
        unsetenv("H5SIFT_FAULT");
        REFUSED(H5SIFT_FAILED, "the 12 steps before", h5sift_record(query, 100));
        OK(h5sift_add_statements(query, "wrong = sum(unknown)"));
        CHECK(h5sift_run(query) == H5SIFT_MISTAKE);
    }
    OK(h5sift_write(query, file));
    check_series(file, STEPS);
}

static void test_step_that_differs(const char *statements, const char *word)
{
    renew();
    particles own = allocate_particles();
    OK(h5sift_add_statements(query, statements));
    static const int64_t rows[] = {9, 2, 9};
    for (int step = 0; step < 3; step++) {
        bind_particles(query, &own, 0, 0, rows[step]);
        OK(h5sift_run(query));
        if (step == 1)
            MISTAKE(word, h5sift_record(query, step));
        else
            OK(h5sift_record(query, step));
    }
    OK(h5sift_add_statements(query, "more = sum(e)"));
    OK(h5sift_run(query));
    MISTAKE("not those of the earlier steps", h5sift_record(query, 3));
    OK(h5sift_clear_statements(query));
    OK(h5sift_add_statements(query, "step = sum(e)"));
    OK(h5sift_run(query));
    MISTAKE("needs the name 'step'", h5sift_record(query, 0));
}

static void test_destroyed_query(void)
{
    h5sift_query *gone = h5sift_create();
    OK(h5sift_add_statements(gone, "s = 1"));
    OK(h5sift_run(gone));
    h5sift_destroy(gone);
    const void *values = NULL;
    int64_t count = 0;
    const h5sift_status statuses[] = {
        h5sift_set(gone, "threads", "1"),
        h5sift_add_input(gone, "a.h5"),
        h5sift_add_statements(gone, "t = 1"),
        h5sift_clear_statements(gone),
        h5sift_bind(gone, "x", &(h5sift_array){.data = &count}),
        h5sift_place(gone, "x", &count, &count),
        h5sift_describe(gone, "x", "units", "m"),
        h5sift_set_stream(gone, NULL),
        h5sift_on_progress(gone, NULL, NULL),
        h5sift_run(gone),
        h5sift_record(gone, 0),
        h5sift_write(gone, "a.h5"),
        h5sift_local_values(gone, "s", H5SIFT_HOST, &values, &count),
        h5sift_copy_values(gone, "s", 0, 1, &count),
        h5sift_place(NULL, "x", &count, &count),
        h5sift_describe(NULL, "x", "units", "m"),
        h5sift_record(NULL, 0),
    };
    for (size_t k = 0; k < sizeof statuses / sizeof *statuses; k++)
        CHECK(statuses[k] == H5SIFT_MISTAKE);
    CHECK(strstr(h5sift_message(gone), "destroyed") && !h5sift_result_named(gone, "s"));
    CHECK(h5sift_result_count(gone) == 0 && h5sift_warning_count(gone) == 0);
    h5sift_cancel(gone);
    h5sift_destroy(gone);
}

static void test_ranks_that_disagree(void)
{
    renew();
    OK(h5sift_add_statements(query, "v = [1, 2, 3]"));
    OK(h5sift_run(query));
    int64_t values[3];
    MISTAKE("arguments", h5sift_copy_values(query, "v", 0, rank == 0 ? 3 : 1, values));
    MISTAKE("arguments", h5sift_record(query, rank));
    MISTAKE("different collective calls", rank ? h5sift_run(query) : h5sift_write(query, "a.h5"));
    OK(h5sift_record(query, 0));
}

void test_steps(void)
{
    /* The first four run with spare rows. Each of the others rules those out in its own way. */
    static const char *const jobs[] = {
        ("m = mean(id); n = count(id); top = max(id); s = sum(e * p[:, 2]); a = argmax(id + e)\n"
         "c = mean(p) over 0; h = histogram e bins 8 from 0 to 80 weight id; late = count(id) "
         "where index() > 50"),
        "hot = select id, p, index() as i where e > 50; all = select e, p; r = p[:, 0] - e",
        "r = sum(p) over 1; k = count(p) over 1 where p > 3",
        "b = mean(p) over 1 by p bins 2 from 0 to 8",
        "n = count(id[:5]); last = select e[-3:] as tail",
        "r = max(int(p)) over 1",
        "m = median(e)",
        "m = quantile(int16(id), [0.1, 0.9])",
        "m = max(id); d = sum(id - m); z = shift(e, 0, 1)",
    };
    for (size_t k = 0; k < sizeof jobs / sizeof *jobs; k++)
        test_changing_lengths(jobs[k]);
    test_moving_blocks();
    test_new_lengths_allocate_nothing();
    test_series(false);
    test_series(true);
    test_step_that_differs("h = histogram e bins 4", "fixed range");
    test_step_that_differs("twice = 2 * e", "only the rows of a selection");
    test_destroyed_query();
    if (ranks > 1)
        test_ranks_that_disagree();
}
