/* Finds GPUs, checks that this build can run on them, and allocates device and pinned memory. */
#include "cuda/runtime.h"

#include <stdio.h>

#include "base/memory.h"
#include "cuda/device/error.h"
#include "cuda/device/pool.h"
#include "cuda/state.h"

enum { OLDEST_CAPABILITY = 75 };

int hs_cuda_count_devices(void)
{
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0)
        return count;
    (void)cudaGetLastError();
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        (void)hs_fail("there is no NVIDIA driver");
    else if (status == cudaErrorInsufficientDriver)
        (void)hs_fail("the driver is for CUDA %d.%d, and this h5sift was built with CUDA %d",
                      driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        (void)hs_fail("%s", cudaGetErrorString(status ? status : cudaErrorNoDevice));
    return 0;
}

/* Writes a UUID in the format of nvidia-smi, so that users can match the two. */
static void format_uuid(const cudaUUID_t *uuid, char *text)
{
    text += sprintf(text, "GPU");
    for (int k = 0; k < (int)sizeof uuid->bytes; k++) {
        bool starts_group = k == 0 || (k >= 4 && k <= 10 && k % 2 == 0);
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[k]);
    }
}

/* Checks at start-up that the binary has code for this GPU. CUDA would report that only at the
 * first launch, when tiles have already been assigned to the GPU. */
static bool can_run_kernels(const hs_device_info *info, int major, int minor)
{
    if (major * 10 + minor < OLDEST_CAPABILITY)
        return hs_fail("the %s has compute capability %d.%d, and h5sift needs 7.5", info->name,
                       major, minor);
    cudaError_t status = hs_cuda_load_kernel();
    if (status == cudaSuccess || status == cudaErrorMemoryAllocation)
        return hs_cuda_check(status, "start");
    (void)cudaGetLastError();
    return hs_fail("this h5sift has no code that the %s can run (%s): build it with "
                   "-DCMAKE_CUDA_ARCHITECTURES=%d%d",
                   info->name, cudaGetErrorString(status), major, minor);
}

static bool describe(int device, hs_device_info *info)
{
    struct cudaDeviceProp properties;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (!hs_cuda_check(cudaGetDeviceProperties(&properties, device), "describe itself") ||
        !hs_cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes), "start"))
        return false;
    (void)snprintf(info->name, sizeof info->name, "%.95s", properties.name);
    format_uuid(&properties.uuid, info->uuid);
    info->free_bytes = (int64_t)free_bytes;
    if (!hs_cuda_check(
            cudaDeviceGetAttribute(&info->multiprocessors, cudaDevAttrMultiProcessorCount, device),
            "describe itself"))
        return false;
    return can_run_kernels(info, properties.major, properties.minor);
}

bool hs_cuda_use_device(int device, hs_device_info *info)
{
    return hs_cuda_check(cudaSetDevice(device), "start") && (!info || describe(device, info));
}

void hs_cuda_reset_device(void)
{
    (void)cudaDeviceReset();
}

static bool allocated(cudaError_t status, int64_t bytes, const char *kind)
{
    char what[80];
    (void)snprintf(what, sizeof what, "allocate %lld MiB of %s memory",
                   (long long)hs_ceil_div(bytes, HS_MIB), kind);
    return hs_cuda_check(status, what);
}

void *hs_cuda_allocate(int64_t bytes)
{
    void *memory = NULL;
    cudaError_t status = hs_pool_allocate(HS_DEVICE_MEMORY, bytes, &memory);
    return allocated(status, bytes, "its") ? memory : NULL;
}

void hs_cuda_release(void *memory)
{
    hs_pool_release(HS_DEVICE_MEMORY, memory);
}

void *hs_cuda_allocate_pinned(int64_t bytes)
{
    void *memory = NULL;
    cudaError_t status = hs_pool_allocate(HS_PINNED_MEMORY, bytes, &memory);
    return allocated(status, bytes, "the host's") ? memory : NULL;
}

void hs_cuda_release_pinned(void *memory)
{
    hs_pool_release(HS_PINNED_MEMORY, memory);
}

int hs_cuda_device_of(const void *memory)
{
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, memory) != cudaSuccess) {
        (void)cudaGetLastError();
        return HS_NONE;
    }
    bool on_device =
        attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
    return on_device ? attributes.device : HS_NONE;
}
