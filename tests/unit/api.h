/* What the tests of the public API share. They use nothing else of the library. */
#ifndef HS_TESTS_API_H
#define HS_TESTS_API_H

#include <stdio.h>
#include <stdlib.h>

#include "h5sift.h"

extern int rank, ranks;
/* Where the arrays under test lie. */
extern h5sift_memory memory;
/* The query under test. `renew` replaces it with an empty one on all ranks. */
extern h5sift_query *query;
void renew(void);

_Noreturn void api_failed(const char *file, int line, const char *condition);
#define CHECK(condition) ((condition) ? (void)0 : api_failed(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == H5SIFT_OK)
/* The call fails in this way, and its message holds the word. */
#define REFUSED(status, word, call) CHECK((call) == (status) && says(word))
bool says(const char *word);

/* Ranks hold unequal parts of a joined array, and the second has none. */
int64_t length_on(int which_rank);
int64_t first_on(int which_rank);

/* A copy in `memory`, which lasts until `renew`. On a GPU it arrives late, on the query's stream.
 */
void *placed(const void *host, size_t bytes);
void overwrite(void *place, const void *host, size_t bytes);
/* Binds a placed copy of `count` numbers, and returns it. */
void *bind_doubles(const char *name, const double *values, int64_t count, bool replicated);

/* A whole result, on every rank. It lasts until `renew`. */
const void *whole(const char *path, h5sift_type type, int64_t count);
/* This rank's part, asked for in `memory` and brought to the host. It lasts until `renew`. */
const void *local(const char *path, int64_t count);
/* A copy on the host of bytes in `memory`. It lasts until `renew`. */
const void *fetched(const void *place, size_t bytes);
int64_t integer_result(const char *path);
double real_result(const char *path);
/* Zeroed host memory that lasts until `renew`. */
void *scratch(size_t bytes);

/* A name that is the same on all ranks, and free. */
const char *temporary_file(void);
bool mpi_is_cuda_aware(void);

/* Calls of malloc, mmap and their kin between the two. With `library_only`, those that MPI and
 * libc make for themselves do not count. Negative in a build that cannot count. */
void start_counting_allocations(bool library_only);
int64_t stop_counting_allocations(void);

void test_bad_arguments(void);
void test_blocks(void);
void test_steps(void);
void test_cells_that_kernels_finish(void);
void test_taking_results(void);
void run_tests(void);

#endif
