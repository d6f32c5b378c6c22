/* What one step of a time loop costs:  bench-steps [ROWS]
 * It compares arrays that keep their length with arrays whose length changes in every step, and
 * then records 100,000 steps to show that neither time nor memory grows. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "h5sift.h"

enum { STEPS = 2000, ROUNDS = 5, RECORDED_STEPS = 20000 };

static const char *const jobs[] = {
    "hot = select e, index() where e > 5; h = histogram e bins 256 from 0 to 8; m = mean(e)",
    "s = sum(e)",
    "twice = 2 * e",
    "m = mean(e); above = count(e) where e > m",
    "m = median(e)",
    "last = sum(e[-10:])",
};

static double cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void check(const h5sift_query *query, h5sift_status status)
{
    if (status == H5SIFT_OK)
        return;
    fprintf(stderr, "bench-steps: %s\n", h5sift_message(query));
    exit(EXIT_FAILURE);
}

static h5sift_query *create(const char *statements)
{
    h5sift_query *query = h5sift_create();
    check(query, h5sift_set(query, "device", "cpu"));
    check(query, h5sift_set(query, "threads", "1"));
    check(query, h5sift_set(query, "memory", "64M"));
    check(query, h5sift_add_statements(query, statements));
    return query;
}

static void step(h5sift_query *query, const float *energies, int64_t rows)
{
    h5sift_array array = {.data = energies, .type = H5SIFT_FLOAT32, .axes = 1, .shape = &rows};
    check(query, h5sift_bind(query, "e", &array));
    check(query, h5sift_run(query));
}

/* The best of a few rounds. Lengths stray from `rows` by up to `spread` either way. */
static double time_steps(const char *statements, const float *energies, int64_t rows,
                         int64_t spread)
{
    h5sift_query *query = create(statements);
    double best = 1e300;
    for (int round = 0; round < ROUNDS; round++) {
        double began = cpu_microseconds();
        for (int64_t k = 0; k < STEPS; k++)
            step(query, energies, rows - spread + k * 37 % (2 * spread + 1));
        double each = (cpu_microseconds() - began) / STEPS;
        best = each < best ? each : best;
    }
    h5sift_destroy(query);
    return best;
}

static void time_records(const float *energies, int64_t rows)
{
    h5sift_query *query = create(jobs[0]);
    printf("\n%8s %12s %9s\n", "steps", "us a record", "peak MiB");
    step(query, energies, rows);
    for (int round = 1; round <= ROUNDS; round++) {
        double began = cpu_microseconds();
        for (int k = 0; k < RECORDED_STEPS; k++)
            check(query, h5sift_record(query, round * RECORDED_STEPS + k));
        double each = (cpu_microseconds() - began) / RECORDED_STEPS;
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%8d %12.1f %9ld\n", round * RECORDED_STEPS, each, usage.ru_maxrss / 1024);
    }
    h5sift_destroy(query);
}

int main(int argc, char **argv)
{
    int64_t rows = argc > 1 ? strtoll(argv[1], NULL, 10) : 1000;
    float *energies = rows >= 20 ? calloc((size_t)rows * 2, sizeof *energies) : NULL;
    if (!energies) {
        fprintf(stderr, "usage: bench-steps [ROWS], with at least 20 rows\n");
        return EXIT_FAILURE;
    }
    for (int64_t k = 0; k < 2 * rows; k++)
        energies[k] = (float)(k * 7919 % 520) / 100;
    printf("%8s %11s %6s\n", "fixed us", "changing us", "ratio");
    for (size_t k = 0; k < sizeof jobs / sizeof *jobs; k++) {
        double fixed = time_steps(jobs[k], energies, rows, 0);
        double changing = time_steps(jobs[k], energies, rows, rows / 4);
        printf("%8.1f %11.1f %6.2f  %s\n", fixed, changing, changing / fixed, jobs[k]);
    }
    time_records(energies, rows < 1000 ? rows : 1000);
    free(energies);
    return EXIT_SUCCESS;
}
