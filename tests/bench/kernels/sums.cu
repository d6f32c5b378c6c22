/* Sums of float32 over every mask of up to four axes, beside CUB's flat sum. */
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "bench.cuh"

struct view {
    const float *data;
    int axes;
    int64_t extent[4], strides[4]; /* in elements */
    bool reduced[4];
    int64_t cells, depth;
};

enum { RUN = 1024 };

/* Takes each element away from its cell. They are small integers, so this leaves exact zeros. */
__global__ void unsum(view v, double *sums)
{
    FOR_EACH (item, v.cells * ((v.depth + RUN - 1) / RUN)) {
        double sum = 0;
        for (int64_t along = item / v.cells * RUN, k = 0; k < RUN && along + k < v.depth; k++) {
            int64_t indices[2] = {item % v.cells, along + k};
            int64_t offset = 0;
            for (int axis = v.axes - 1; axis >= 0; axis--) {
                int64_t &index = v.reduced[axis] ? indices[1] : indices[0];
                offset += index % v.extent[axis] * v.strides[axis];
                index /= v.extent[axis];
            }
            sum += v.data[offset];
        }
        atomicAdd(sums + item % v.cells, -sum);
    }
}

__global__ void count_nonzeros(const double *x, int64_t count, unsigned long long *total)
{
    FOR_EACH (k, count) {
        if (x[k] != 0)
            atomicAdd(total, 1);
    }
}

__global__ void round_down(float *x, int64_t count)
{
    FOR_EACH (k, count)
        x[k] = floorf(x[k]);
}

static void check_sums(query &job, const view &v, const std::string &name)
{
    double *sums = (double *)bench.output;
    require(cudaMemcpy(sums, job.values("s", v.cells), v.cells * sizeof *sums, cudaMemcpyDefault));
    unsum<<<BLOCKS, THREADS>>>(v, sums);
    unsigned long long *wrong = fresh_counter();
    count_nonzeros<<<BLOCKS, THREADS>>>(sums, v.cells, wrong);
    require(fetch(wrong) == 0, name);
}

static void bench_masks(const std::string &kind, view v, double target)
{
    std::vector<int64_t> shape(v.extent, v.extent + v.axes);
    std::vector<int64_t> strides;
    std::string extents;
    for (int axis = 0; axis < v.axes; axis++) {
        strides.push_back(v.strides[axis] * (int64_t)sizeof(float));
        extents += (axis ? "x" : "") + std::to_string(shape[axis]);
    }
    for (int bits = 1; bits < 1 << v.axes; bits++) {
        std::string mask;
        v.cells = v.depth = 1;
        for (int axis = 0; axis < v.axes; axis++) {
            v.reduced[axis] = bits >> (v.axes - 1 - axis) & 1;
            (v.reduced[axis] ? v.depth : v.cells) *= shape[axis];
            mask += v.reduced[axis] ? '1' : '0';
        }
        std::string name = "sum/" + kind + "/" + extents + "/" + mask;
        if (!wanted(name))
            continue;
        query job("s = sum(x) over mask " + mask);
        job.bind("x", H5SIFT_FLOAT32, v.data, shape, strides);
        job.run();
        check_sums(job, v, name);
        double rate =
            v.cells * (v.depth * sizeof(float) + sizeof(double)) / seconds([&] { job.run(); });
        printf("%s: %.0f GB/s\n", name.c_str(), rate / 1e9);
        record(name, rate / bench.sum_rate, target);
    }
}

enum shape_kind { EVEN, ODD, TRIPLES };

/* About as long along each axis, with no fewer elements than the input should have. */
static view packed(shape_kind kind, int axes)
{
    view v = {};
    v.data = (const float *)bench.input;
    v.axes = axes;
    double left = (double)bench.bytes / sizeof(float);
    for (int64_t axis = axes - 1, stride = 1; axis >= 0; stride *= v.extent[axis--]) {
        double side = std::pow(left, 1.0 / (axis + 1));
        int64_t even =
            axis ? (int64_t)std::exp2(std::round(std::log2(side))) : (int64_t)std::ceil(left);
        int64_t odd = (int64_t)std::ceil(side) | 1;
        v.extent[axis] = kind == EVEN ? even : kind == TRIPLES && axis == axes - 1 ? 3 : odd;
        v.strides[axis] = stride;
        left /= v.extent[axis];
    }
    return v;
}

static view transposed(view v)
{
    std::reverse(v.extent, v.extent + v.axes);
    std::reverse(v.strides, v.strides + v.axes);
    return v;
}

/* The last axis, and every other one before it, runs backwards. */
static view reversed(view v)
{
    for (int axis = v.axes - 1; axis >= 0; axis -= 2) {
        v.data += (v.extent[axis] - 1) * v.strides[axis];
        v.strides[axis] = -v.strides[axis];
    }
    return v;
}

void bench_sums()
{
    int64_t count = 2 * bench.bytes / sizeof(float);
    fill<<<BLOCKS, THREADS>>>((float *)bench.input, count, UNIFORM, 1 << 15, 1 << 17);
    round_down<<<BLOCKS, THREADS>>>((float *)bench.input, count);
    for (int axes = 1; axes <= 4; axes++) {
        bench_masks("even", packed(EVEN, axes), 0.85);
        bench_masks("odd", packed(ODD, axes), 0.85);
        if (axes > 1)
            bench_masks("triples", packed(TRIPLES, axes), 0.85);
    }
    for (int axes = 2; axes <= 3; axes++) {
        bench_masks("transposed", transposed(packed(EVEN, axes)), 0.7);
        bench_masks("reversed", reversed(packed(EVEN, axes)), 0.7);
    }
}
