/* Histograms beside CUB's flat sum and DeviceHistogram. */
#include <cstdio>
#include <cub/device/device_histogram.cuh>
#include <type_traits>

#include "bench.cuh"

/* Takes each value away from its bin, which leaves zeros if the counts were right. */
template <typename T>
__global__ void uncount(const T *x, int64_t count, const double *edges, int bins,
                        unsigned long long *counts)
{
    FOR_EACH (k, (count + 31) / 32 * 32) {
        bool inside = k < count && x[k] >= edges[0] && x[k] <= edges[bins];
        int bin = inside ? 0 : -1;
        for (int past = bins; inside && past - bin > 1;) {
            int middle = (bin + past) / 2;
            (x[k] >= edges[middle] ? bin : past) = middle;
        }
        unsigned alike = __match_any_sync(~0U, bin);
        if (inside && threadIdx.x % warpSize == __ffs(alike) - 1U)
            atomicAdd(counts + bin, 0ULL - __popc(alike));
    }
}

template <typename T>
void check_histogram(query &job, const std::string &name, const T *x, int64_t count, int bins)
{
    std::vector<uint64_t> left(bins);
    size_t bytes = left.size() * sizeof left[0];
    unsigned long long *counts = nullptr;
    require(cudaMalloc(&counts, bytes));
    require(cudaMemcpy(counts, job.values(name.c_str(), bins), bytes, cudaMemcpyDefault));
    const double *edges = (const double *)job.values((name + "_edges_0").c_str(), bins + 1);
    uncount<<<BLOCKS, THREADS>>>(x, count, edges, bins, counts);
    require(cudaMemcpy(left.data(), counts, bytes, cudaMemcpyDefault));
    require(left == std::vector<uint64_t>(bins), "the counts of a histogram");
    require(cudaFree(counts));
}

template void check_histogram(query &, const std::string &, const float *, int64_t, int);

/* Floats lie between 0 and 1; integers have a bin each. */
template <typename T>
static void bench_histogram(const std::string &type, int bins, distribution kind)
{
    static const char *const kinds[] = {"uniform", "normal", "constant"};
    std::string name = "histogram/" + type + "/" + std::to_string(bins) + "/" + kinds[kind];
    if (!wanted(name))
        return;
    constexpr bool integers = std::is_integral<T>::value;
    typedef std::conditional_t<integers, int, T> level;
    level top = integers ? bins : 1;
    T *x = (T *)bench.input;
    int64_t count = bench.bytes / sizeof(T);
    fill<<<BLOCKS, THREADS>>>(x, count, kind, top / 2.0, top);
    query job(integers ? "h = histogram x from 0 to " + std::to_string(bins - 1)
                       : "h = histogram x bins " + std::to_string(bins) + " from 0 to 1");
    job.bind("x", type_of<T>, x, {count});
    job.run();
    check_histogram(job, "h", x, count, bins);
    double time = seconds([&] { job.run(); });
    double cub = cub_seconds(
        [&](void *scratch, size_t &bytes) {
            return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, (unsigned *)bench.output,
                                                       bins + 1, (level)0, top, count);
        },
        3);
    printf("%s: %.0f GB/s, DeviceHistogram %.0f\n", name.c_str(), bench.bytes / time / 1e9,
           bench.bytes / cub / 1e9);
    bool many = bins > 65536;
    if (!many)
        record(name, bench.bytes / time / bench.sum_rate, integers ? 0.6 : 0.9);
    if (many || integers)
        record(name + "/DeviceHistogram", cub / time, many ? 5 : 1);
}

void bench_histograms()
{
    for (distribution kind : {UNIFORM, NORMAL, CONSTANT}) {
        for (int bins : {256, 4096, 32768}) {
            bench_histogram<float>("float32", bins, kind);
            bench_histogram<double>("float64", bins, kind);
        }
        bench_histogram<uint8_t>("uint8", 256, kind);
        bench_histogram<uint16_t>("uint16", 65536, kind);
    }
    bench_histogram<float>("float32", 1 << 20, UNIFORM);
}
