/* Run-time compilation on a GPU, from source to launch. tests/system/test_compiled_kernels.py tests
 * the disk cache and the fall-back through the program. */
#include "check.h"
#include "cuda/compile/kernel.h"

enum { THREADS = 64, BLOCKS = 5, SHARED_BYTES = 60 * 1024 };

typedef struct {
    double *values;
    double factor;
} arguments;

/* Each block reverses its values through the far end of more than 48 KiB of shared memory. */
static const char source[] =
    "#include \"common/scan.h\"\n"
    "#include \"cuda/device/warp.cuh\"\n"
    "struct arguments { double *values; double factor; };\n"
    "extern \"C\" __global__ void hs_generated(const __grid_constant__ arguments a)\n"
    "{\n"
    "    double *shared = (double *)hs_dynamic_shared() + 7000;\n"
    "    double *own = a.values + blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    shared[threadIdx.x] = hs_exp(*own) * a.factor + 0.1;\n"
    "    hs_sync_block();\n"
    "    *own = shared[blockDim.x - 1 - threadIdx.x];\n"
    "}\n";

static const hs_kernel *get(hs_compile_log *log)
{
    bool is_coming = true;
    const hs_kernel *kernel = hs_kernel_get(source, 0, log, &is_coming);
    CHECK(kernel && !is_coming);
    return kernel;
}

/* The bits must be the host's, which they would not be with fused multiply-adds. */
static void check_launch(const hs_kernel *kernel)
{
    double values[BLOCKS * THREADS];
    for (int k = 0; k < BLOCKS * THREADS; k++)
        values[k] = k / 97.0;
    arguments args = {hs_gpu_backend()->allocate(sizeof values), 1.7};
    CHECK(args.values);
    CHECK(hs_kernel_resident_blocks(kernel, THREADS, SHARED_BYTES) > 0);
    CHECK(!cudaMemcpyAsync(args.values, values, sizeof values, cudaMemcpyDefault, NULL));
    CHECK(!hs_kernel_launch(kernel, BLOCKS, THREADS, SHARED_BYTES, NULL, &args));
    args.factor = 0; /* The launch has a copy. */
    CHECK(!cudaMemcpyAsync(values, args.values, sizeof values, cudaMemcpyDefault, NULL));
    CHECK(!cudaStreamSynchronize(NULL));
    for (int k = 0; k < BLOCKS * THREADS; k++)
        CHECK(values[k ^ (THREADS - 1)] == hs_exp(k / 97.0) * 1.7 + 0.1);
    hs_gpu_backend()->release(args.values);
}

/* A streamed scan does not wait, and so learns only at the end that it never had a chance. */
static void check_failure_in_background(void)
{
    hs_compile_log log = {.is_streamed = true};
    bool is_coming = false;
    CHECK(!hs_kernel_get("int x = unknown;\n", 0, &log, &is_coming) && is_coming);
    hs_log_stand_in(&log);
    hs_gpu_backend()->finish_compiling(&log);
    CHECK(log.compiled == 1 && log.interpreted && strstr(log.reason, "unknown"));
    CHECK(!hs_kernel_get("int x = unknown;\n", 0, &log, &is_coming) && !is_coming);
}

static void check_wrong_source(void)
{
    hs_compile_log log = {0};
    bool is_coming = true;
    for (int k = 0; k < 2; k++) {
        CHECK(!hs_kernel_get("int x = undeclared;\n", 0, &log, &is_coming) && !is_coming);
        CHECK(log.compiled == 1 && strstr(log.reason, "undeclared"));
    }
    CHECK(!log.interpreted && hs_log_interpreted(&log, NULL) && log.interpreted);
    CHECK(setenv("H5SIFT_KERNELS", "compiled", 1) == 0);
    CHECK(!hs_log_interpreted(&log, NULL) && strstr(hs_last_error()->message, "undeclared"));
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    const hs_backend *gpu = hs_gpu_backend();
    if (gpu->count_devices() == 0)
        return CHECK_SKIPPED;
    CHECK(setenv("H5SIFT_CACHE_KIB", "0", 1) == 0 && unsetenv("H5SIFT_KERNELS") == 0);
    hs_compile_log log = {0};
    CHECK(!hs_should_compile(5000, &log) && strstr(log.reason, "too many statements"));
    CHECK(hs_should_compile(1, &log));

    for (int k = 0; k < 3; k++)
        hs_request_kernel(source, 0, &log); /* There is no context yet. */
    gpu->finish_compiling(&log);
    CHECK(log.compiled == 1 && log.seconds > 0);
    CHECK(gpu->use_device(0, NULL));
    check_launch(get(&log));
    gpu->reset_device();
    CHECK(gpu->use_device(0, NULL));
    check_launch(get(&log));
    CHECK(log.compiled == 1);
    check_failure_in_background();
    check_wrong_source();
    return 0;
}
