/* Results that the caller takes must keep their values through later runs and after the query. */
#include <string.h>

#include "api.h"

enum { ROWS = 1200, BINS = 4, RUNS = 3 };

typedef struct {
    const char *path;
    bool is_in_place; /* It must be handed over without a copy. */
} trial;

static const trial trials[] = {
    {"counts", true}, {"weighted", true}, {"weighted_sumw2", true},  {"means", true},
    {"total", true},  {"twice", true},    {"most/x", true},          {"most/w", true},
    {"few/x", false}, {"none/x", false},  {"counts_edges_0", false}, {"same_total", false},
};
enum { TRIALS = sizeof trials / sizeof *trials };

typedef struct {
    h5sift_values values;
    size_t bytes;
    unsigned char expected[ROWS * sizeof(double)];
} kept_result;

static void take(const trial *one, kept_result *kept)
{
    const void *in_place = NULL;
    int64_t count = 0;
    OK(h5sift_local_values(query, one->path, memory, &in_place, &count));
    kept->bytes = (size_t)count * h5sift_result_named(query, one->path)->element_size;
    CHECK(kept->bytes <= sizeof kept->expected);
    memcpy(kept->expected, fetched(in_place, kept->bytes), kept->bytes);
    OK(h5sift_take_values(query, one->path, memory, &kept->values));
    CHECK(kept->values.count == count && (kept->values.device >= 0) == (memory == H5SIFT_DEVICE));
    CHECK(!one->is_in_place || kept->values.data == in_place);
}

static void test_values_outlive_their_query(void)
{
    static kept_result kept[RUNS][TRIALS];
    static double x[ROWS];
    renew();
    void *place = bind_doubles("x", x, ROWS, false);
    OK(h5sift_add_statements(query, "counts = histogram x bins 4 from 0 to 8\n"
                                    "weighted = histogram x bins 4 from 0 to 8 weight x\n"
                                    "means = mean(x) by x bins 4 from 0 to 8\n"
                                    "total = sum(x); same_total = sum(x); twice = 2 * x\n"
                                    "most = select x, x + 1 as w where x > 2\n"
                                    "few = select x where index() % 100 == 0\n"
                                    "none = select x where x < 0"));
    for (int run = 0; run < RUNS; run++) {
        for (int k = 0; k < ROWS; k++)
            x[k] = k % 5 + run;
        overwrite(place, x, sizeof x);
        OK(h5sift_run(query));
        for (int t = 0; t < TRIALS; t++)
            take(&trials[t], &kept[run][t]);
        for (int t = 0; t < TRIALS; t++)
            for (int other = 0; other < t && kept[run][t].bytes > 0; other++)
                CHECK(kept[run][t].values.data != kept[run][other].values.data);
        /* The query still has its results, and a second call gives other memory. */
        CHECK(real_result("total") == (double)ranks * ROWS * (2 + run));
        const int64_t *counts = whole("counts", H5SIFT_INT64, BINS);
        CHECK(counts[0] == (int64_t)ranks * ROWS / 5 * (2 - run));
        h5sift_values again;
        OK(h5sift_take_values(query, "twice", memory, &again));
        CHECK(again.count == ROWS && again.data != kept[run][5].values.data);
        CHECK(*(const double *)fetched(again.data, sizeof(double)) == 2 * run);
        again.release(again.owner);
    }
    renew();
    for (int run = 0; run < RUNS; run++) {
        for (kept_result *one = kept[run]; one < kept[run] + TRIALS; one++) {
            CHECK(memcmp(fetched(one->values.data, one->bytes), one->expected, one->bytes) == 0);
            one->values.release(one->values.owner);
        }
    }
}

static void test_mistakes_in_taking(void)
{
    h5sift_values values;
    const h5sift_contents *contents = NULL;
    renew();
    bind_doubles("x", (const double[]){1, 2}, 2, true);
    OK(h5sift_add_statements(query, "total = sum(x)"));
    REFUSED(H5SIFT_MISTAKE, "run the query", h5sift_take_values(query, "total", memory, &values));
    REFUSED(H5SIFT_MISTAKE, "run the query", h5sift_take_contents(query, &contents));
    OK(h5sift_run(query));
    REFUSED(H5SIFT_MISTAKE, "NULL", h5sift_take_values(query, "total", memory, NULL));
    REFUSED(H5SIFT_MISTAKE, "NULL", h5sift_take_contents(query, NULL));
    REFUSED(H5SIFT_MISTAKE, "no result", h5sift_take_values(query, "other", memory, &values));
    CHECK(values.count == 0 && !values.data);
    values.release(values.owner);
    OK(h5sift_take_contents(query, &contents));
    renew();
    CHECK(contents->variable_count == 1 && strcmp(contents->variables[0]->path, "total") == 0);
    CHECK(h5sift_write_contents(query, contents, (const void *[]){NULL}, temporary_file()) ==
          H5SIFT_MISTAKE);
    h5sift_release_contents(contents);
}

void test_taking_results(void)
{
    test_values_outlive_their_query();
    test_mistakes_in_taking();
}
