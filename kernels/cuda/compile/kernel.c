/* The kernels of this process. Each goes from source to machine code, out of the disk cache or
 * NVRTC, and is then loaded by the driver. A failure is remembered too, so it costs time once. */
#include "cuda/compile/kernel.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/map.h"
#include "cuda/compile/background.h"
#include "cuda/compile/disk_cache.h"
#include "cuda/compile/driver.h"

/* A kernel takes about 0.2 s of one core to compile. A job that needs more than this many would
 * spend longer on that than the interpreter loses on all but the largest inputs. */
enum { MOST_KERNELS = 64 };

struct hs_kernel {
    const char *source;
    int capability;
    pthread_mutex_t compiling; /* Held while NVRTC works on it. */

    pthread_mutex_t mutex; /* Guards the rest, and is never held for long. */
    bool was_sought;       /* in the disk cache */
    hs_cubin cubin;
    hs_loaded_kernel loaded;
    bool ready;
    char failure[HS_REASON_BYTES];
};

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static hs_arena arena;
static hs_map kernels[256]; /* by compute capability, and then by source */

bool hs_should_compile(int kernel_count, hs_compile_log *log)
{
    /* The job's other scans are taken to be like this one. */
    int64_t in_job = kernel_count * hs_max(log ? log->scans : 1, 1);
    bool should = false;
    if (hs_kernels_are_forced("interpreted"))
        (void)hs_fail("H5SIFT_KERNELS asks for it");
    else if (in_job > MOST_KERNELS && !hs_kernels_are_forced("compiled") &&
             !hs_kernels_are_forced("attempted"))
        (void)hs_fail("the job has too many statements to repay compiling them");
    else
        should = kernel_count == 0 || hs_nvrtc_load();
    if (!should)
        hs_log_reason(log, hs_last_error()->message);
    return should;
}

/* Any value of H5SIFT_KERNELS makes it wait, so that tests know which way they take. */
static bool waits_for_kernels(const hs_compile_log *log)
{
    const char *forced = getenv("H5SIFT_KERNELS");
    return !log || !log->is_streamed || (forced && *forced);
}

/* Writes a text to the folder H5SIFT_KERNEL_DUMP, for developers and tests. */
static void dump(const char *key, const char *extension, const char *text)
{
    const char *folder = getenv("H5SIFT_KERNEL_DUMP");
    if (!folder || !*folder || !text)
        return;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%016" PRIx64 ".%s", folder, hs_disk_cache_hash(key),
                   extension);
    FILE *file = fopen(path, "we");
    if (file) {
        (void)fputs(text, file);
        (void)fclose(file);
    }
}

static bool capability_of(int device, int *capability)
{
    int major = 0;
    int minor = 0;
    bool ok = !cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device) &&
              !cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    *capability = 10 * major + minor;
    return (ok && *capability < HS_COUNT_OF(kernels)) ||
           hs_fail("the GPU's compute capability is unknown");
}

static hs_kernel *enter_kernel(const char *source, int device)
{
    int capability = 0;
    if (!capability_of(device, &capability))
        return NULL;
    pthread_mutex_lock(&table_mutex);
    hs_entry *entry = hs_map_enter(&arena, &kernels[capability], source, strlen(source) + 1);
    if (entry && !entry->value && (entry->value = HS_NEW(&arena, hs_kernel, 1)))
        *(hs_kernel *)entry->value = (hs_kernel){.source = entry->key,
                                                 .capability = capability,
                                                 .compiling = PTHREAD_MUTEX_INITIALIZER,
                                                 .mutex = PTHREAD_MUTEX_INITIALIZER};
    hs_kernel *kernel = entry ? entry->value : NULL;
    pthread_mutex_unlock(&table_mutex);
    return kernel;
}

static void remember_failure(hs_kernel *kernel)
{
    (void)snprintf(kernel->failure, sizeof kernel->failure, "%.*s", HS_REASON_BYTES - 1,
                   hs_last_error()->message);
}

static char *key_of(const hs_kernel *kernel)
{
    return hs_nvrtc_load() ? hs_nvrtc_cache_key(kernel->source, kernel->capability) : NULL;
}

/* Whether the kernel has neither machine code nor a failure, even after a look in the disk cache.
 * That look is taken only once, unless `looks_again`. */
static bool needs_compiling(hs_kernel *kernel, bool looks_again)
{
    pthread_mutex_lock(&kernel->mutex);
    bool needs = !kernel->cubin.bytes && !*kernel->failure;
    if (needs && (looks_again || !kernel->was_sought)) {
        char *key = key_of(kernel);
        needs = !key || !hs_disk_cache_read(key, &kernel->cubin);
        free(key);
    }
    kernel->was_sought = true;
    pthread_mutex_unlock(&kernel->mutex);
    return needs;
}

static bool run_compiler(const hs_kernel *kernel, hs_compile_log *log, hs_cubin *cubin)
{
    char *key = key_of(kernel);
    if (!key)
        return false;
    char *messages = NULL;
    hs_log_compilation(log, true);
    bool ok = hs_nvrtc_compile(kernel->source, kernel->capability, cubin, &messages);
    hs_log_compilation(log, false);
    dump(key, "cu", kernel->source);
    dump(key, "log", messages);
    if (ok)
        hs_disk_cache_write(key, cubin);
    free(messages);
    free(key);
    return ok;
}

/* This is an hs_compile_function. Another thread or rank may have been faster. */
static const char *compile(hs_kernel *kernel, hs_compile_log *log)
{
    hs_cubin cubin = {0};
    pthread_mutex_lock(&kernel->compiling);
    bool failed = needs_compiling(kernel, true) && !run_compiler(kernel, log, &cubin);
    pthread_mutex_lock(&kernel->mutex);
    if (failed)
        remember_failure(kernel);
    else if (cubin.bytes)
        kernel->cubin = cubin;
    pthread_mutex_unlock(&kernel->mutex);
    pthread_mutex_unlock(&kernel->compiling);
    return failed ? kernel->failure : NULL;
}

static bool load(hs_kernel *kernel, int device)
{
    if (*kernel->failure)
        return hs_fail("%s", kernel->failure);
    cudaError_t status =
        hs_driver_load(kernel->cubin.bytes, "hs_generated", device, &kernel->loaded);
    if (!status)
        return true;
    (void)hs_fail("the driver cannot load the code of %s: %s", hs_nvrtc_name(),
                  cudaGetErrorString(status));
    if (status != cudaErrorMemoryAllocation) /* That may pass. */
        remember_failure(kernel);
    return false;
}

void hs_request_kernel(const char *source, int device, hs_compile_log *log)
{
    hs_kernel *kernel = enter_kernel(source, device);
    if (kernel && needs_compiling(kernel, false))
        (void)hs_compile_in_background(compile, kernel, log);
}

const hs_kernel *hs_kernel_get(const char *source, int device, hs_compile_log *log, bool *is_coming)
{
    hs_kernel *kernel = enter_kernel(source, device);
    bool is_lacking = kernel && needs_compiling(kernel, false);
    *is_coming =
        is_lacking && !waits_for_kernels(log) && hs_compile_in_background(compile, kernel, log);
    if (*is_coming)
        return NULL;
    if (is_lacking)
        (void)compile(kernel, log);
    bool ready = false;
    if (kernel) {
        pthread_mutex_lock(&kernel->mutex);
        ready = kernel->ready = kernel->ready || load(kernel, device);
        pthread_mutex_unlock(&kernel->mutex);
    }
    if (!ready)
        hs_log_reason(log, hs_last_error()->message);
    return ready ? kernel : NULL;
}

int hs_kernel_resident_blocks(const hs_kernel *kernel, int threads, int shared_bytes)
{
    int blocks = 0;
    return hs_driver_resident_blocks(&kernel->loaded, threads, shared_bytes, &blocks) ? 0 : blocks;
}

cudaError_t hs_kernel_launch(const hs_kernel *kernel, int64_t blocks, int threads, int shared_bytes,
                             cudaStream_t stream, const void *arguments)
{
    return hs_driver_launch(&kernel->loaded, blocks, threads, shared_bytes, stream, arguments);
}
