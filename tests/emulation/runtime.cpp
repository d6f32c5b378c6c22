/* The emulated GPU's memory and streams.
 *
 * Work is put off until someone waits for it, so that a missing wait shows. New memory holds
 * garbage, and ends at a page that cannot be touched. These variables change the GPU:
 *
 *   H5SIFT_EMULATED_SHARED_KIB   how much shared memory a block may have
 *   H5SIFT_EMULATED_CAPABILITY   what kernels are compiled for, such as 75
 *   H5SIFT_EMULATED_FREE_KIB     how much memory is free
 *   H5SIFT_EMULATED_FAULT=N      the Nth kernel faults: no more run, and every later wait says so
 *   H5SIFT_EMULATED_NO_CODE=1    the build has no code for it
 *   H5SIFT_EMULATED_SLOW_MAIN=1  the main thread loses every race for its memory
 *   CUDA_VISIBLE_DEVICES         may list several GPUs, which differ only in their UUIDs */
#include "cuda_runtime.h"

#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

struct emulated_stream {
    std::deque<std::function<void()>> work;
};

struct emulated_event {
    cudaStream_t stream;
    int pending; /* records that the stream has not reached */
};

namespace
{

constexpr int MULTIPROCESSORS = 3;
constexpr int SHARED_WITHOUT_ASKING = 48 * 1024;
constexpr size_t MEMORY_BYTES = size_t{4} << 30;
constexpr size_t ALIGNMENT = 64;

struct allocation {
    size_t bytes;
    cudaMemoryType type;
    char *pages;
    size_t page_bytes;
};

std::mutex lock;
using guard = std::lock_guard<std::mutex>;
emulated_stream default_stream;
std::set<cudaStream_t> streams = {&default_stream};
std::map<const char *, allocation> allocations;
std::map<const void *, int> shared_allowances;

long launches;
bool faulted;

long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

int shared_bytes()
{
    return (int)setting("H5SIFT_EMULATED_SHARED_KIB", 227) * 1024;
}

size_t free_device_bytes()
{
    size_t bytes = (size_t)setting("H5SIFT_EMULATED_FREE_KIB", MEMORY_BYTES / 1024) * 1024;
    for (const auto &[start, found] : allocations)
        bytes -= found.type == cudaMemoryTypeDevice ? found.bytes : 0;
    return bytes;
}

std::vector<long> visible_devices()
{
    const char *text = getenv("CUDA_VISIBLE_DEVICES");
    if (!text)
        return {0};
    std::vector<long> devices;
    for (char *end = nullptr; *text >= '0' && *text <= '9'; text = end + (*end == ','))
        devices.push_back(strtol(text, &end, 10));
    return devices;
}

cudaError_t outcome()
{
    return faulted ? cudaErrorInvalidValue : cudaSuccess;
}

emulated_stream &named(cudaStream_t stream)
{
    return stream ? *stream : default_stream;
}

void step(emulated_stream &stream)
{
    stream.work.front()();
    stream.work.pop_front();
}

void drain(emulated_stream &stream)
{
    while (!stream.work.empty())
        step(stream);
}

cudaMemoryType type_of(const void *memory, size_t bytes)
{
    const char *start = (const char *)memory;
    auto after = allocations.upper_bound(start);
    if (after == allocations.begin())
        return cudaMemoryTypeUnregistered;
    const auto &[base, found] = *std::prev(after);
    if (start >= base + found.bytes)
        return cudaMemoryTypeUnregistered;
    if (start + bytes > base + found.bytes)
        fail_kernel("a copy runs past the end of an allocation");
    return found.type;
}

cudaError_t allocate(void **memory, size_t bytes, cudaMemoryType type)
{
    size_t page = (size_t)getpagesize();
    size_t usable = (bytes + page - 1) / page * page;
    guard held(lock);
    if (bytes > (type == cudaMemoryTypeDevice ? free_device_bytes() : MEMORY_BYTES))
        return cudaErrorMemoryAllocation;
    char *pages = (char *)mmap(nullptr, usable + page, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + usable, page, PROT_NONE) != 0)
        return cudaErrorMemoryAllocation;
    char *start = pages + (usable - bytes) / ALIGNMENT * ALIGNMENT;
    memset(start, 0xa5, std::min(bytes, size_t{1} << 20));
    allocations[start] = {bytes, type, pages, usable + page};
    *memory = start;
    return cudaSuccess;
}

cudaError_t release(void *memory, cudaMemoryType type)
{
    guard held(lock);
    for (cudaStream_t stream : streams)
        drain(*stream);
    auto found = allocations.find((const char *)memory);
    if (found == allocations.end() || found->second.type != type)
        fail_kernel("memory is released that was not allocated so");
    munmap(found->second.pages, found->second.page_bytes);
    allocations.erase(found);
    return cudaSuccess;
}

} // namespace

cudaError_t load_kernels()
{
    return setting("H5SIFT_EMULATED_NO_CODE", 0) ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

cudaError_t allow_shared_memory(const void *kernel, int bytes)
{
    guard held(lock);
    shared_allowances[kernel] = bytes;
    return bytes <= shared_bytes() ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t enqueue_launch(const void *kernel, cudaStream_t stream, const launch &work)
{
    if (cudaError_t status = load_kernels())
        return status;
    guard held(lock);
    if (work.blocks < 1 || work.blocks > INT32_MAX || work.threads < 32 || work.threads > 1024 ||
        work.threads % 32 != 0 || work.shared_bytes < 0 ||
        work.shared_bytes > std::max(SHARED_WITHOUT_ASKING, shared_allowances[kernel]))
        return cudaErrorInvalidValue;
    named(stream).work.emplace_back([work] {
        faulted = faulted || ++launches == setting("H5SIFT_EMULATED_FAULT", 0);
        if (!faulted)
            run_launch(work);
    });
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t status)
{
    if (status == cudaErrorNoKernelImageForDevice)
        return "no kernel image is available for execution on the device";
    return status == cudaErrorMemoryAllocation ? "out of memory"
           : status == cudaErrorNoDevice       ? "no CUDA-capable device is detected"
                                               : "invalid argument";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = (int)visible_devices().size();
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int device)
{
    return (size_t)device < visible_devices().size() ? cudaSuccess : cudaErrorInvalidValue;
}

/* All devices share one memory here. */
cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize()
{
    guard held(lock);
    for (cudaStream_t stream : streams)
        drain(*stream);
    return cudaSuccess;
}

cudaError_t cudaDeviceReset()
{
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    *properties = {"emulated GPU", {{(char)visible_devices().at((size_t)device)}}, 9, 0};
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    int capability = (int)setting("H5SIFT_EMULATED_CAPABILITY", 90);
    *value = attribute == cudaDevAttrMultiProcessorCount      ? MULTIPROCESSORS
             : attribute == cudaDevAttrComputeCapabilityMajor ? capability / 10
             : attribute == cudaDevAttrComputeCapabilityMinor ? capability % 10
                                                              : shared_bytes();
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    guard held(lock);
    *free_bytes = free_device_bytes();
    *total_bytes = MEMORY_BYTES;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (setting("H5SIFT_EMULATED_SLOW_MAIN", 0) && gettid() == getpid())
        usleep(100000);
    return allocate(memory, bytes, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    return allocate(memory, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaFree(void *memory)
{
    return release(memory, cudaMemoryTypeDevice);
}

cudaError_t cudaFreeHost(void *memory)
{
    return release(memory, cudaMemoryTypeHost);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory)
{
    guard held(lock);
    *attributes = {type_of(memory, 0), 0};
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream)
{
    guard held(lock);
    if (bytes > 0 && type_of(memory, bytes) == cudaMemoryTypeUnregistered)
        return cudaErrorInvalidValue;
    named(stream).work.emplace_back([=] { memset(memory, byte, bytes); });
    return cudaSuccess;
}

/* As in CUDA, the host's pageable memory has been read or written by the time this returns. */
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream)
{
    guard held(lock);
    if (bytes == 0)
        return cudaSuccess;
    if (type_of(from, bytes) == cudaMemoryTypeUnregistered) {
        std::vector<char> staged((const char *)from, (const char *)from + bytes);
        named(stream).work.emplace_back([to, staged] { memcpy(to, staged.data(), staged.size()); });
    } else {
        named(stream).work.emplace_back([=] { memcpy(to, from, bytes); });
    }
    if (type_of(to, bytes) == cudaMemoryTypeUnregistered)
        drain(named(stream));
    return outcome();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    guard held(lock);
    streams.insert(*stream = new emulated_stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    guard held(lock);
    drain(named(stream));
    return outcome();
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    guard held(lock);
    drain(*stream);
    streams.erase(stream);
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = new emulated_event{};
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    guard held(lock);
    *event = {stream, event->pending + 1};
    named(stream).work.emplace_back([event] { event->pending--; });
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    guard held(lock);
    while (event->pending > 0)
        step(named(event->stream));
    return outcome();
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    cudaEventSynchronize(event);
    delete event;
    return cudaSuccess;
}
