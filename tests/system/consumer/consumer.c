/* Prints the library's version, and a sum that it computes from an array in memory. */
#include <h5sift.h>
#include <stdio.h>

int main(void)
{
    const double x[] = {1, -2, 3.5, 4};
    const h5sift_array array = {
        .data = x, .type = H5SIFT_FLOAT64, .axes = 1, .shape = (int64_t[]){4}};
    double sum = 0;
    h5sift_query *query = h5sift_create();
    if (!query)
        return 1;
    bool failed = h5sift_bind(query, "x", &array) ||
                  h5sift_add_statements(query, "s = sum(x) where x > 0") || h5sift_run(query) ||
                  h5sift_copy_values(query, "s", 0, 1, &sum);
    if (failed)
        (void)fprintf(stderr, "%s\n", h5sift_message(query));
    else
        printf("%s %g\n", h5sift_version(), sum);
    h5sift_destroy(query);
    return failed;
}
