/* A kernel that has a whole array on the GPU finishes its cells itself, which no job on files makes
 * it do. Its results are compared with the CPU's, which the system tests compare with NumPy's. The
 * values are small integers, so the order of adding them changes no bit. */
#include <math.h>
#include <string.h>

#include "api.h"

enum { ELEMENTS = 3 * 19 * 31, MOST_CELLS = 6 * ELEMENTS, TALLIES = 5 };

typedef struct {
    uint64_t values[MOST_CELLS];
    int64_t tallies[TALLIES];
} outcome;

static void bind_array(const char *name, h5sift_type type, void *values, size_t bytes,
                       h5sift_memory where, const int64_t *shape)
{
    void *data = where == H5SIFT_DEVICE ? placed(values, bytes) : values;
    OK(h5sift_bind(query, name, &(h5sift_array){data, type, where, 2, shape, NULL, true}));
}

static void run_in(h5sift_memory where, const char *statement, int64_t width, outcome *got)
{
    static float x[ELEMENTS];
    static int16_t n[ELEMENTS];
    for (int k = 0; k < ELEMENTS; k++) {
        x[k] = k % 7 == 3 || k % 100 < 4 ? NAN : (float)(k * k % 23 - 9);
        n[k] = (int16_t)(k * 7919 % 65521 - 32760);
    }
    renew();
    OK(h5sift_set(query, "device", where == H5SIFT_DEVICE ? "gpu" : "cpu"));
    const int64_t shape[] = {ELEMENTS / width, width};
    bind_array("x", H5SIFT_FLOAT32, x, sizeof x, where, shape);
    bind_array("n", H5SIFT_INT16, n, sizeof n, where, shape);
    OK(h5sift_add_statements(query, statement));
    OK(h5sift_run(query));

    const h5sift_result *result = h5sift_result_named(query, "r");
    int64_t cells = 1;
    for (int axis = 0; axis < result->axes; axis++)
        cells *= result->shape[axis];
    CHECK(cells <= MOST_CELLS && result->bin_axes <= 2);
    memset(got, 0, sizeof *got);
    OK(h5sift_copy_values(query, "r", 0, cells, got->values));
    got->tallies[0] = result->missing;
    for (int axis = 0; axis < result->bin_axes; axis++) {
        got->tallies[1 + 2 * axis] = result->underflow[axis];
        got->tallies[2 + 2 * axis] = result->overflow[axis];
    }
}

void test_cells_that_kernels_finish(void)
{
    static const struct {
        const char *statement;
        int64_t width;
    } trials[] = {
        {"r = corr(x, n) over 1", 3},
        {"r = min(n) over 1 where x > 4\nother = argmax(x) over 1", 3},
        {"r = mean(n) over 1 by x bins 3 from -5 to 10, n bins 2 from -30000 to 30000", 3},
        {"r = sum(n * 70368744177664) over 1", 3},
        {"r = std(x) over 0", 3 * 31},
        {"r = argmax(x) over 1", 19},
        {"r = mean(x) over 0", 3},
    };
    static outcome got;
    static outcome wanted;
    for (size_t k = 0; memory == H5SIFT_DEVICE && k < sizeof trials / sizeof *trials; k++) {
        run_in(H5SIFT_DEVICE, trials[k].statement, trials[k].width, &got);
        run_in(H5SIFT_HOST, trials[k].statement, trials[k].width, &wanted);
        if (memcmp(&got, &wanted, sizeof got) != 0)
            api_failed(__FILE__, __LINE__, trials[k].statement);
    }
}
