/* Selections beside DeviceSelect::If, and the three-column filter with its histogram. */
#include <algorithm>
#include <cstdio>
#include <cub/device/device_select.cuh>

#include "bench.cuh"

template <typename T> struct above {
    T limit;

    __device__ bool operator()(T x) const
    {
        return x > limit;
    }
};

template <typename T> __device__ uint64_t digest_of(T x, int64_t position)
{
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof x);
    return scrambled(bits ^ scrambled(position));
}

/* A row's position is its place if the order matters, or else taken from `positions`, or 0. */
template <typename T>
__global__ void add_digests(const T *x, const int64_t *positions, int64_t count, bool ordered,
                            unsigned long long *total)
{
    unsigned long long sum = 0;
    FOR_EACH (k, count)
        sum += digest_of(x[k], ordered ? k : positions ? positions[k] : 0);
    atomicAdd(total, sum);
}

template <typename T>
static uint64_t digest(const T *x, int64_t count, bool ordered, const int64_t *positions = nullptr)
{
    unsigned long long *total = fresh_counter();
    add_digests<<<BLOCKS, THREADS>>>(x, positions, count, ordered, total);
    return fetch(total);
}

/* The usual warp-aggregated filter, for reference. */
template <typename T>
__global__ void one_atomic_a_warp(const T *x, int64_t count, above<T> keep, T *rows,
                                  unsigned long long *kept)
{
    unsigned lane = threadIdx.x % warpSize;
    FOR_EACH (k, (count + 31) / 32 * 32) {
        bool passes = k < count && keep(x[k]);
        unsigned votes = __ballot_sync(~0U, passes);
        unsigned long long place = lane == 0 && votes ? atomicAdd(kept, __popc(votes)) : 0;
        place = __shfl_sync(~0U, place, 0);
        if (passes)
            rows[place + __popc(votes & ((1U << lane) - 1))] = x[k];
    }
}

static const int RANGE = 10000;

template <typename T> static void bench_selection(const std::string &type, int percent)
{
    std::string name = "select/" + type + "/" + std::to_string(percent) + "%";
    if (!wanted(name))
        return;
    T *x = (T *)bench.input;
    T *rows = (T *)bench.output;
    int64_t count = bench.bytes / sizeof(T);
    int limit = RANGE - RANGE / 100 * percent;
    above<T> keep = {(T)limit};
    fill<<<BLOCKS, THREADS>>>(x, count, UNIFORM, RANGE / 2, RANGE);
    unsigned long long *counter = fresh_counter();
    double cub = cub_seconds([&](void *scratch, size_t &bytes) {
        return cub::DeviceSelect::If(scratch, bytes, x, rows, counter, count, keep);
    });
    int64_t kept = (int64_t)fetch(counter);
    double bytes = (double)(count + kept) * sizeof(T);
    printf("%s: CUB %.0f GB/s", name.c_str(), bytes / cub / 1e9);
    for (bool ordered : {false, true}) {
        const char *order = ordered ? "ordered" : "unordered";
        query job("r = select x where x > " + std::to_string(limit) +
                  (ordered ? "" : " unordered"));
        job.bind("x", type_of<T>, x, {count});
        job.run();
        require(digest((const T *)job.values("r/x", kept), kept, ordered) ==
                    digest(rows, kept, ordered),
                name);
        double time = seconds([&] { job.run(); });
        double copy = bench.copy_rate * cub / bytes;
        record(name + "/" + order, cub / time,
               ordered ? std::min(1.1, 0.85 * copy) : std::min(1.25, 0.9 * copy));
        printf(", %s %.0f", order, bytes / time / 1e9);
    }
    uint64_t expected = digest(rows, kept, false);
    double simple = seconds(
        [&] { one_atomic_a_warp<<<BLOCKS, THREADS>>>(x, count, keep, rows, fresh_counter()); }, 3);
    require(digest(rows, kept, false) == expected, "one atomic a warp");
    printf(", one atomic a warp %.0f\n", bytes / simple / 1e9);
}

void bench_selections()
{
    for (int percent : {1, 50, 99}) {
        bench_selection<int32_t>("int32", percent);
        bench_selection<float>("float32", percent);
        bench_selection<double>("float64", percent);
    }
}

__global__ void find_speeds(const float *u, int64_t count, float *speeds, unsigned long long *fast)
{
    FOR_EACH (k, count) {
        float x = u[k];
        float y = u[count + k];
        float z = u[2 * count + k];
        speeds[k] = sqrtf(x * x + y * y + z * z);
        if (speeds[k] > 3.4F)
            atomicAdd(fast, 1);
    }
}

__global__ void digest_fast(const float *x, const float *speeds, int64_t count,
                            unsigned long long *total)
{
    FOR_EACH (k, count) {
        if (speeds[k] > 3.4F)
            atomicAdd(total, digest_of(x[k], k));
    }
}

void bench_expression()
{
    if (!wanted("expression"))
        return;
    int64_t count = bench.bytes / sizeof(float);
    float *columns = (float *)bench.input;
    float *speeds = (float *)bench.output;
    fill<<<BLOCKS, THREADS>>>(columns, 4 * count, NORMAL, 0, 8);
    query job("let speed = sqrt(ux^2 + uy^2 + uz^2)\n"
              "fast = select x, index() where speed > 3.4 unordered\n"
              "spectrum = histogram speed bins 1024 from 0 to 6");
    const char *names[] = {"ux", "uy", "uz", "x"};
    for (int k = 0; k < 4; k++)
        job.bind(names[k], H5SIFT_FLOAT32, columns + k * count, {count});
    job.run();

    unsigned long long *counter = fresh_counter();
    find_speeds<<<BLOCKS, THREADS>>>(columns, count, speeds, counter);
    int64_t kept = (int64_t)fetch(counter);
    digest_fast<<<BLOCKS, THREADS>>>(columns + 3 * count, speeds, count, fresh_counter());
    uint64_t expected = fetch(counter);
    require(digest((const float *)job.values("fast/x", kept), kept, false,
                   (const int64_t *)job.values("fast/index", kept)) == expected,
            "the fast rows");
    check_histogram(job, "spectrum", speeds, count, 1024);

    /* Of x, only the kept rows count. */
    double bytes = 3.0 * bench.bytes + kept * (2 * sizeof(float) + sizeof(int64_t));
    double rate = bytes / seconds([&] { job.run(); });
    printf("expression: %.0f GB/s\n", rate / 1e9);
    record("expression", rate / bench.sum_rate, 0.75);
}
