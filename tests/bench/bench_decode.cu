/* bench-decode [WORKLOAD...]: GB/s of output from the GPU's decoders. For deflate it also measures
 * nvCOMP, if that was found.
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

#include "../unit/fletcher32.h"
#include "../unit/lz4_writer.h"
#include "cuda/decode/decode.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

namespace
{

using byte_string = std::vector<uint8_t>;
enum element { PACKED_FIELD, FLOAT_FIELD, FLOAT_NOISE, COUNTS };

struct workload {
    const char *name;
    hs_codec codec;
    element kind;
    size_t element_size, chunk_bytes;
    int shuffle;    /* HDF5's element size, or Blosc's flags. */
    double photons; /* The mean of COUNTS. */
    size_t block_bytes;
    hs_checksum checksum;
};

enum : size_t { KIB = 1 << 10, MIB = 1 << 20, FRAME = 2162 * 2068, FIELD = 4 * 720 * 1440 };
const hs_codec BITSHUFFLE = HS_CODEC_BITSHUFFLE_LZ4, BLOSC = HS_CODEC_BLOSC_LZ4;

workload deflated(const char *name, element kind, size_t element_size, size_t bytes, int shuffle,
                  double photons = 0)
{
    return {name,    HS_CODEC_DEFLATE, kind, element_size,    bytes,
            shuffle, photons,          0,    HS_CHECKSUM_NONE};
}

/* Without photons, the data is a field. */
workload in_blocks(const char *name, hs_codec codec, size_t element_size, size_t bytes,
                   size_t block_bytes, double photons, int blosc_flags = 0)
{
    return {name,         codec,       photons > 0 ? COUNTS : FLOAT_FIELD,
            element_size, bytes,       blosc_flags,
            photons,      block_bytes, HS_CHECKSUM_NONE};
}

workload uncompressed(const char *name, size_t element_size, hs_checksum checksum)
{
    return {name, HS_CODEC_NONE, FLOAT_FIELD, 4, FIELD, (int)element_size, 0, 0, checksum};
}

const workload workloads[] = {
    in_blocks("eiger32", BITSHUFFLE, 4, 4 * FRAME, 8 * KIB, 0.15),
    in_blocks("eiger16", BITSHUFFLE, 2, 2 * FRAME, 8 * KIB, 0.15),
    in_blocks("eiger8", BITSHUFFLE, 1, FRAME, 8 * KIB, 0.15),
    in_blocks("bright32", BITSHUFFLE, 4, 4 * FRAME, 8 * KIB, 500),
    in_blocks("bright16", BITSHUFFLE, 2, 2 * FRAME, 8 * KIB, 5),
    in_blocks("bits-float", BITSHUFFLE, 4, FIELD, 8 * KIB, 0),
    in_blocks("bits-4-KiB", BITSHUFFLE, 4, 4 * KIB, 8 * KIB, 0.15),
    in_blocks("bits-128-KiB", BITSHUFFLE, 2, 2 * FRAME, 128 * KIB, 0.15),
    in_blocks("blosc-float", BLOSC, 4, FIELD, 512 * KIB, 0, BY_BYTES),
    in_blocks("blosc-counts", BLOSC, 2, 2 * FRAME, 256 * KIB, 0.15, BY_BYTES),
    in_blocks("blosc-bits", BLOSC, 2, 2 * FRAME, 256 * KIB, 0.15, BY_BITS),
    in_blocks("lz4-64-KiB", HS_CODEC_LZ4, 2, 2 * FRAME, 64 * KIB, 0.15),
    in_blocks("lz4-whole", HS_CODEC_LZ4, 2, MIB, MIB, 0.15),
    uncompressed("shuffle4", 4, HS_CHECKSUM_NONE),
    uncompressed("shuffle8", 8, HS_CHECKSUM_NONE),
    uncompressed("checksum", 4, HS_CHECKSUM_OF_STREAM),
    deflated("climate", PACKED_FIELD, 2, 518400, 2),
    deflated("float-shuffled", FLOAT_FIELD, 4, MIB, 4),
    deflated("float", FLOAT_FIELD, 4, MIB, 0),
    deflated("float-noise", FLOAT_NOISE, 4, MIB, 0),
    deflated("counts", COUNTS, 2, MIB, 0, 0.15),
    deflated("zeros", COUNTS, 2, MIB, 0),
    deflated("4-KiB", FLOAT_FIELD, 4, 4 * KIB, 4),
    deflated("16-KiB", FLOAT_FIELD, 4, 16 * KIB, 4),
    deflated("24-MB", FLOAT_FIELD, 4, 24000000, 4),
};

/* Each stream gets one batch, of a chunk at least. */
struct load {
    const char *name;
    size_t streams, batch_bytes;
};

enum : size_t { MOST_STREAMS = 16, MOST_BYTES = 2048 * MIB };
const load loads[] = {{"1 chunk", 1, 0},
                      {"1 x 32 MiB", 1, 32 * MIB},
                      {"8 x 16 MiB", 8, 16 * MIB},
                      {"16 x 32 MiB", MOST_STREAMS, 32 * MIB},
                      {"16 x 128 MiB", MOST_STREAMS, 128 * MIB},
                      {"1 x 2 GiB", 1, MOST_BYTES}};

[[noreturn]] void fail(const char *condition)
{
    fprintf(stderr, "bench-decode: failed: %s (%s)\n", condition,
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

template <typename T> void append(byte_string &bytes, T value, size_t size = sizeof(T))
{
    bytes.insert(bytes.end(), (uint8_t *)&value, (uint8_t *)&value + size);
}

/* The fields are those of the climate race: waves on rows of 720, with noise. */
byte_string make_data(const workload &work, int phase, std::mt19937 &random)
{
    std::normal_distribution<double> normal;
    std::poisson_distribution<uint32_t> photons(work.photons > 0 ? work.photons : 1);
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
            append(bytes, work.photons > 0 ? photons(random) : 0, work.element_size);
    }
    return bytes;
}

struct sample {
    byte_string data, planes, stored;
};

hs_encoding encoding_of(const workload &work)
{
    return {work.codec, work.codec == BLOSC ? 0 : work.shuffle, work.checksum,
            (int32_t)work.element_size, (int32_t)work.block_bytes};
}

sample make_sample(const workload &work, int phase, std::mt19937 &random)
{
    size_t size = work.chunk_bytes;
    sample made = {make_data(work, phase, random), byte_string(size), byte_string(2 * size + 256)};
    size_t element_size = std::max(encoding_of(work).shuffle, 1);
    shuffle_bytes(made.planes.data(), made.data.data(), size / element_size, element_size);
    if (work.codec == HS_CODEC_NONE) {
        made.stored = made.planes;
    } else if (work.codec == HS_CODEC_DEFLATE) {
        uLongf stored_bytes = made.stored.size();
        REQUIRE(compress2(made.stored.data(), &stored_bytes, made.planes.data(), size, 4) == Z_OK);
        made.stored.resize(stored_bytes);
    } else {
        lz4_recipe how = {work.codec, work.element_size, work.block_bytes, -1, work.shuffle};
        made.stored.resize(write_lz4_chunk(&how, made.stored.data(), made.planes.data(), size));
    }
    if (work.checksum == HS_CHECKSUM_OF_STREAM)
        append(made.stored, fletcher32_of(made.stored.data(), made.stored.size()));
    return made;
}

/* A few samples repeat, each time in memory of their own so that no cache helps. */
struct chunk_set {
    std::vector<sample> samples;
    hs_encoding encoding;
    size_t size, count, pitch, scratch_pitch;
    device_array<uint8_t> stored, decoded, scratch;
    std::vector<hs_encoded_chunk> chunks;

    explicit chunk_set(const workload &work)
        : encoding(encoding_of(work)), size(work.chunk_bytes), count(MOST_BYTES / size),
          pitch((size + size / 64) / 256 * 256 + 256),
          scratch_pitch(hs_cuda_decoding_cost(&encoding, (int64_t)size).scratch_bytes),
          stored(count * pitch), decoded(count * pitch), scratch(count * scratch_pitch + 1)
    {
        std::mt19937 random(1);
        for (int phase = 0; samples.size() * size < 6 * MIB; phase++) {
            samples.push_back(make_sample(work, phase, random));
            REQUIRE(samples.back().stored.size() <= pitch);
        }
        for (size_t k = 0; k < count; k++)
            chunks.push_back({stored.data + k * pitch,
                              (int64_t)samples[k % samples.size()].stored.size(),
                              decoded.data + k * pitch, scratch.data + k * scratch_pitch,
                              (int64_t)size, encoding});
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
    uint8_t *rejected = nullptr;
    REQUIRE(cudaMallocHost(&rejected, set.count) == cudaSuccess);
    memset(rejected, 0, set.count);
    measure("h5sift", set, [&](size_t stream, size_t first, size_t count) {
        hs_chunk_batch batch = {chunks.data + first, &set.chunks[first], (int32_t)count,
                                rejected + first};
        REQUIRE(hs_cuda_decode(streams[stream], &batch) == cudaSuccess);
    });
    REQUIRE(fetch(rejected, set.count) == byte_string(set.count, 0));
    cudaFreeHost(rejected);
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
    /* The program has this few hardware queues, which makes streams wait for each other. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    cudaDeviceProp device;
    REQUIRE(cudaGetDeviceProperties(&device, 0) == cudaSuccess);
    for (cudaStream_t &stream : streams)
        REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    printf("%s; GB/s of output, by streams x batch\n%22s%8s", device.name, "ratio ", "");
    for (const load &with : loads)
        printf("%13s", with.name);
    printf("\n");
    for (const workload &work : workloads) {
        if (argc > 1 && std::find(argv + 1, argv + argc, std::string(work.name)) == argv + argc)
            continue;
        chunk_set set(work);
        printf("%-16s%5.1f ", work.name, (double)set.size / (double)set.samples[0].stored.size());
        measure_ours(set);
#ifdef HS_HAVE_NVCOMP
        if (work.codec != HS_CODEC_DEFLATE)
            continue;
        printf("%22s", "");
        measure_nvcomp(set);
#endif
    }
    return 0;
}
