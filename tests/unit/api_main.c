/* Runs the tests of the public API:  test_api [alone | mpi] [cpu | gpu] [steps]
 * "alone" never starts MPI. "gpu" puts the arrays on the device. "steps" runs the tests of blocks
 * and of time steps in place of the others. */
#include <string.h>
#include <unistd.h>

#include "api.h"
#include "arguments.h"
#include "h5sift_mpi.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#ifdef TEST_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { SKIPPED = 77, MOST_BLOCKS = 256 };

int rank;
int ranks = 1;
h5sift_memory memory = H5SIFT_HOST;
h5sift_query *query;

static bool with_mpi;
static char file_name[64];
static void *host_blocks[MOST_BLOCKS];
static int host_block_count;

#ifdef TEST_WITH_CUDA
static cudaStream_t stream;
static void *device_blocks[MOST_BLOCKS];
static int device_block_count;

static bool start_device(void)
{
    int devices = 0;
    return cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0 &&
           cudaSetDevice(rank % devices) == cudaSuccess &&
           cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess;
}

static void *device_block(size_t bytes)
{
    CHECK(device_block_count < MOST_BLOCKS);
    CHECK(cudaMalloc(&device_blocks[device_block_count], bytes + 1) == cudaSuccess);
    return device_blocks[device_block_count++];
}

static void free_device_blocks(void)
{
    while (device_block_count > 0)
        CHECK(cudaFree(device_blocks[--device_block_count]) == cudaSuccess);
}

#ifndef HS_EMULATION_CUDA_RUNTIME_API_H
static void dawdle(void *unused)
{
    (void)unused;
    usleep(5000);
}
#endif

/* The stream holds the copy back, so a library that did not wait for it would read old values. */
static void copy_to_device(void *place, const void *host, size_t bytes)
{
    void *staged = device_block(bytes);
    CHECK(cudaMemcpyAsync(staged, host, bytes, cudaMemcpyDefault, stream) == cudaSuccess);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
#ifndef HS_EMULATION_CUDA_RUNTIME_API_H /* the emulation puts off all work anyway */
    CHECK(cudaLaunchHostFunc(stream, dawdle, NULL) == cudaSuccess);
#endif
    CHECK(cudaMemcpyAsync(place, staged, bytes, cudaMemcpyDefault, stream) == cudaSuccess);
}

static void copy_from_device(void *host, const void *place, size_t bytes)
{
    struct cudaPointerAttributes kind;
    CHECK(cudaPointerGetAttributes(&kind, place) == cudaSuccess);
    CHECK(kind.type == cudaMemoryTypeDevice);
    CHECK(cudaMemcpyAsync(host, place, bytes, cudaMemcpyDefault, stream) == cudaSuccess);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
}
#else
static void *const stream = NULL;

static bool start_device(void)
{
    return false;
}

static void free_device_blocks(void)
{
}

/* Never reached, since there is no device. */
#define device_block(bytes) (abort(), NULL)
#define copy_to_device(place, host, bytes) abort()
#define copy_from_device(host, place, bytes) abort()
#endif

void api_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed on rank %d of %d: %s\nlatest message: %s\n", file, line, rank,
            ranks, condition, query ? h5sift_message(query) : "");
    if (with_mpi)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

bool says(const char *word)
{
    return strstr(h5sift_message(query), word) != NULL;
}

static void release(void)
{
    h5sift_destroy(query);
    query = NULL;
    while (host_block_count > 0)
        free(host_blocks[--host_block_count]);
    free_device_blocks();
}

void renew(void)
{
    release();
    query = h5sift_create();
    CHECK(query);
    if (with_mpi)
        OK(h5sift_set_comm(query, MPI_COMM_WORLD));
    OK(h5sift_set(query, "device", memory == H5SIFT_DEVICE ? "gpu" : "cpu"));
    OK(h5sift_set(query, "threads", "2"));
    OK(h5sift_set_stream(query, stream));
}

int64_t length_on(int which_rank)
{
    static const int64_t lengths[] = {1025, 0, 33, 1};
    return lengths[which_rank % 4];
}

int64_t first_on(int which_rank)
{
    int64_t first = 0;
    for (int earlier = 0; earlier < which_rank; earlier++)
        first += length_on(earlier);
    return first;
}

void *scratch(size_t bytes)
{
    CHECK(host_block_count < MOST_BLOCKS);
    void *block = host_blocks[host_block_count++] = calloc(bytes ? bytes : 1, 1);
    CHECK(block);
    return block;
}

void overwrite(void *place, const void *host, size_t bytes)
{
    if (memory == H5SIFT_DEVICE)
        copy_to_device(place, host, bytes);
    else
        memcpy(place, host, bytes);
}

void *placed(const void *host, size_t bytes)
{
    void *place = memory == H5SIFT_DEVICE ? device_block(bytes) : scratch(bytes);
    overwrite(place, host, bytes);
    return place;
}

void *bind_doubles(const char *name, const double *values, int64_t count, bool replicated)
{
    void *place = placed(values, (size_t)count * sizeof *values);
    h5sift_array array = {place, H5SIFT_FLOAT64, memory, 1, &count, NULL, replicated};
    OK(h5sift_bind(query, name, &array));
    return place;
}

const void *whole(const char *path, h5sift_type type, int64_t count)
{
    const h5sift_result *result = h5sift_result_named(query, path);
    CHECK(result && result->type == type);
    int64_t elements = 1;
    for (int axis = 0; axis < result->axes; axis++)
        elements *= result->shape[axis];
    CHECK(elements == count);
    void *values = scratch((size_t)count * result->element_size);
    OK(h5sift_copy_values(query, path, 0, count, values));
    return values;
}

const void *local(const char *path, int64_t count)
{
    const void *values = NULL;
    int64_t held = -1;
    OK(h5sift_local_values(query, path, memory, &values, &held));
    CHECK(held == count);
    return fetched(values, (size_t)count * h5sift_result_named(query, path)->element_size);
}

const void *fetched(const void *place, size_t bytes)
{
    void *copy = scratch(bytes);
    if (bytes > 0 && memory == H5SIFT_DEVICE)
        copy_from_device(copy, place, bytes);
    if (bytes > 0 && memory == H5SIFT_HOST)
        memcpy(copy, place, bytes);
    return copy;
}

int64_t integer_result(const char *path)
{
    return *(const int64_t *)whole(path, H5SIFT_INT64, 1);
}

double real_result(const char *path)
{
    return *(const double *)whole(path, H5SIFT_FLOAT64, 1);
}

const char *temporary_file(void)
{
    if (with_mpi)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        unlink(file_name);
    if (with_mpi)
        MPI_Barrier(MPI_COMM_WORLD);
    return file_name;
}

bool mpi_is_cuda_aware(void)
{
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    return with_mpi && MPIX_Query_cuda_support();
#else
    return false;
#endif
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "alone|mpi cpu|gpu steps");
    int owner = getpid();
    with_mpi = argc > 1 && strcmp(argv[1], "mpi") == 0;
    if (with_mpi) {
        int provided = 0;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    snprintf(file_name, sizeof file_name, "api-%d.h5", owner);
    memory = argc > 2 && strcmp(argv[2], "gpu") == 0 ? H5SIFT_DEVICE : H5SIFT_HOST;
    bool can_run = memory == H5SIFT_HOST || start_device();
    if (can_run) {
        if (argc > 3) {
            test_blocks();
            test_steps();
        } else {
            run_tests();
            test_bad_arguments();
        }
        release();
        temporary_file();
    }
    if (with_mpi)
        MPI_Finalize();
    return can_run ? EXIT_SUCCESS : SKIPPED;
}
