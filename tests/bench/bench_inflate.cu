/* bench-inflate [WORKLOAD...]: GB/s of output from the GPU's decoder, and from nvCOMP if it was
 * found.
 *
 * Both get the same chunks in the device's memory, and their output is compared with the data. Ours
 * also checks Adler-32 and unshuffles, which nvCOMP does not. */
#include <zlib.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#ifdef HS_HAVE_NVCOMP
#include <nvcomp/deflate.h>
#endif

#include "cuda/decode/inflate.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

namespace
{

using byte_string = std::vector<uint8_t>;
enum element { PACKED_FIELD, FLOAT_FIELD, FLOAT_NOISE, COUNTS, ZEROS };

struct workload {
    const char *name;
    element kind;
    size_t chunk_bytes;
    int shuffle;
};

const workload workloads[] = {
    {"climate", PACKED_FIELD, 518400, 2}, {"float-shuffled", FLOAT_FIELD, 1 << 20, 4},
    {"float", FLOAT_FIELD, 1 << 20, 0},   {"float-noise", FLOAT_NOISE, 1 << 20, 0},
    {"counts", COUNTS, 1 << 20, 0},       {"zeros", ZEROS, 1 << 20, 0},
    {"4-KiB", FLOAT_FIELD, 4 << 10, 4},   {"16-KiB", FLOAT_FIELD, 16 << 10, 4},
    {"24-MB", FLOAT_FIELD, 24000000, 4},
};

/* Each stream gets one batch, of a chunk at least. */
struct load {
    const char *name;
    size_t streams, batch_bytes;
};

enum : size_t { MIB = 1 << 20, MOST_STREAMS = 16, MOST_BYTES = 2048 * MIB };
const load loads[] = {{"1 chunk", 1, 0},
                      {"1 x 32 MiB", 1, 32 * MIB},
                      {"8 x 16 MiB", 8, 16 * MIB},
                      {"16 x 32 MiB", MOST_STREAMS, 32 * MIB},
                      {"1 x 2 GiB", 1, MOST_BYTES}};

[[noreturn]] void fail(const char *condition)
{
    fprintf(stderr, "bench-inflate: failed: %s (%s)\n", condition,
            cudaGetErrorString(cudaGetLastError()));
    exit(EXIT_FAILURE);
}

template <typename T> struct device_array {
    T *data = nullptr;

    explicit device_array(size_t count)
    {
        REQUIRE(cudaMalloc(&data, count * sizeof(T)) == cudaSuccess);
    }
    explicit device_array(const std::vector<T> &values) : device_array(values.size())
    {
        REQUIRE(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyDefault) ==
                cudaSuccess);
    }
    device_array(const device_array &) = delete;
    ~device_array()
    {
        cudaFree(data);
    }
};

byte_string fetch(const void *memory, size_t size)
{
    byte_string bytes(size);
    REQUIRE(cudaMemcpy(bytes.data(), memory, size, cudaMemcpyDefault) == cudaSuccess);
    return bytes;
}

template <typename T> void append(byte_string &bytes, T value)
{
    bytes.insert(bytes.end(), (uint8_t *)&value, (uint8_t *)(&value + 1));
}

/* The fields are those of the climate race: waves on rows of 720, with noise. */
byte_string make_data(const workload &work, int phase, std::mt19937 &random)
{
    std::normal_distribution<double> normal;
    std::poisson_distribution<uint16_t> photons(0.15);
    auto wave = [&](int row, int column) {
        return 12000 * sin(row / 90.0 + phase) * cos(column / 150.0) + 8 * normal(random);
    };
    byte_string bytes;
    for (int at = 0; bytes.size() < work.chunk_bytes; at++) {
        if (work.kind == PACKED_FIELD)
            append(bytes, (int16_t)(random() % 1000 == 0 ? -32767 : wave(at / 720, at % 720)));
        else if (work.kind == FLOAT_FIELD)
            append(bytes, (float)(270 + 0.002 * wave(at / 720, at % 720)));
        else if (work.kind == FLOAT_NOISE)
            append(bytes, (float)normal(random));
        else
            append(bytes, (uint16_t)(work.kind == COUNTS ? photons(random) : 0));
    }
    return bytes;
}

struct sample {
    byte_string data, planes, stored;
};

sample make_sample(const workload &work, int phase, std::mt19937 &random)
{
    size_t size = work.chunk_bytes;
    sample made = {make_data(work, phase, random), byte_string(size),
                   byte_string(compressBound(size))};
    size_t element_size = std::max(work.shuffle, 1);
    for (size_t at = 0; at < size; at++)
        made.planes[at % element_size * (size / element_size) + at / element_size] = made.data[at];
    uLongf stored_bytes = made.stored.size();
    REQUIRE(compress2(made.stored.data(), &stored_bytes, made.planes.data(), size, 4) == Z_OK);
    made.stored.resize(stored_bytes);
    return made;
}

/* A few samples repeat, each time in memory of their own so that no cache helps. */
struct chunk_set {
    std::vector<sample> samples;
    size_t size, count, pitch;
    device_array<uint8_t> stored, decoded, scratch;
    std::vector<hs_encoded_chunk> chunks;

    explicit chunk_set(const workload &work)
        : size(work.chunk_bytes), count(MOST_BYTES / size),
          pitch(compressBound(size) / 16 * 16 + 48), stored(count * pitch), decoded(count * pitch),
          scratch(count * pitch)
    {
        std::mt19937 random(1);
        for (int phase = 0; samples.size() * size < 6 * MIB; phase++)
            samples.push_back(make_sample(work, phase, random));
        for (size_t k = 0; k < count; k++)
            chunks.push_back({stored.data + k * pitch,
                              (int64_t)samples[k % samples.size()].stored.size(),
                              decoded.data + k * pitch,
                              scratch.data + k * pitch,
                              (int64_t)size,
                              {HS_CODEC_DEFLATE, work.shuffle}});
    }

    /* Stores each stream but for its first `skipped` bytes, and wipes the output. */
    void lay_out(size_t skipped)
    {
        byte_string all(samples.size() * pitch);
        for (size_t k = 0; k < samples.size(); k++)
            std::copy(samples[k].stored.begin() + skipped, samples[k].stored.end(),
                      &all[k * pitch]);
        device_array<uint8_t> period(all);
        for (size_t at = 0; at < count * pitch; at += all.size())
            REQUIRE(cudaMemcpy(stored.data + at, period.data,
                               std::min(all.size(), count * pitch - at),
                               cudaMemcpyDefault) == cudaSuccess);
        REQUIRE(cudaMemset(decoded.data, 0xa5, count * pitch) == cudaSuccess);
    }

    void check(byte_string sample::*expected) const
    {
        for (size_t k = 0; k < count; k += count / 4 - 1)
            REQUIRE(fetch(chunks[k].decoded, size) == samples[k % samples.size()].*expected);
    }
};

cudaStream_t streams[MOST_STREAMS];

/* Prints a row: for each load, the median of up to nine runs. `decode` takes a stream's index, a
 * first chunk and a count. */
template <typename Decode> void measure(const char *who, const chunk_set &set, Decode decode)
{
    using clock = std::chrono::steady_clock;
    printf("%-8s", who);
    for (const load &with : loads) {
        size_t batch = std::max<size_t>(with.batch_bytes / set.size, 1);
        std::vector<double> seconds;
        for (double total = 0; seconds.size() < 9 && total < 0.3; total += seconds.back()) {
            REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
            clock::time_point start = clock::now();
            for (size_t stream = 0; stream < with.streams; stream++)
                decode(stream, stream * batch, batch);
            REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
            seconds.push_back(std::chrono::duration<double>(clock::now() - start).count());
        }
        std::sort(seconds.begin(), seconds.end());
        printf("%13.3f",
               (double)(with.streams * batch * set.size) / seconds[(seconds.size() - 1) / 2] / 1e9);
    }
    printf("\n");
    fflush(stdout);
}

void measure_ours(chunk_set &set)
{
    set.lay_out(0);
    device_array<hs_encoded_chunk> chunks(set.chunks);
    device_array<uint8_t> rejected(byte_string(set.count, 0));
    measure("h5sift", set, [&](size_t stream, size_t first, size_t count) {
        REQUIRE(hs_cuda_inflate(streams[stream], chunks.data + first, (int32_t)count,
                                rejected.data + first) == cudaSuccess);
    });
    REQUIRE(fetch(rejected.data, set.count) == byte_string(set.count, 0));
    set.check(&sample::data);
}

#ifdef HS_HAVE_NVCOMP
/* It takes deflate streams without zlib's two bytes before and four after. */
void measure_nvcomp(chunk_set &set)
{
    set.lay_out(2);
    std::vector<const void *> inputs;
    std::vector<void *> outputs;
    std::vector<size_t> input_sizes;
    for (const hs_encoded_chunk &chunk : set.chunks) {
        inputs.push_back(chunk.stored);
        outputs.push_back(chunk.decoded);
        input_sizes.push_back(chunk.stored_bytes - 6);
    }
    device_array<const void *> from(inputs);
    device_array<void *> to(outputs);
    device_array<size_t> from_sizes(input_sizes);
    device_array<size_t> rooms(std::vector<size_t>(set.count, set.size));
    device_array<size_t> to_sizes(set.count);
    device_array<nvcompStatus_t> statuses(set.count);
    const auto options = nvcompBatchedDeflateDecompressDefaultOpts;
    size_t temporary_bytes = 0;
    REQUIRE(nvcompBatchedDeflateDecompressGetTempSizeAsync(set.count, set.size, options,
                                                           &temporary_bytes,
                                                           set.count * set.size) == nvcompSuccess);
    temporary_bytes = temporary_bytes / 256 * 256 + 256;
    device_array<uint8_t> temporary(MOST_STREAMS * temporary_bytes);
    measure("nvCOMP", set, [&](size_t stream, size_t first, size_t count) {
        REQUIRE(nvcompBatchedDeflateDecompressAsync(
                    from.data + first, from_sizes.data + first, rooms.data + first,
                    to_sizes.data + first, count, temporary.data + stream * temporary_bytes,
                    temporary_bytes, to.data + first, options, statuses.data + first,
                    streams[stream]) == nvcompSuccess);
    });
    set.check(&sample::planes);
}
#endif

} // namespace

int main(int argc, char **argv)
{
    cudaDeviceProp device;
    REQUIRE(cudaGetDeviceProperties(&device, 0) == cudaSuccess);
    for (cudaStream_t &stream : streams)
        REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    printf("%s; GB/s of output, by streams x batch\n%24s", device.name, "");
    for (const load &with : loads)
        printf("%13s", with.name);
    printf("\n");
    for (const workload &work : workloads) {
        if (argc > 1 && std::find(argv + 1, argv + argc, std::string(work.name)) == argv + argc)
            continue;
        chunk_set set(work);
        printf("%-16s", work.name);
        measure_ours(set);
#ifdef HS_HAVE_NVCOMP
        printf("%-16s", "");
        measure_nvcomp(set);
#endif
    }
    return 0;
}
