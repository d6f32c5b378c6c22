/* The GPU's decoder, run on the host, against zlib. An input is a byte that picks the filters, two
 * that give the decoded size, and the stored chunk.
 *
 * Fuzz with H5SIFT_SANITIZE=undefined. The address sanitizer works, but slows every switch of
 * fibers, and the emulated memory ends at guard pages anyway. */
#include "../unit/decoder_trial.h"
#include "fuzz.h"

enum { PREFIX_BYTES = 3, MOST_DECODED = 1 << 16 };

/* Gives a stream the size and the Adler-32 of whatever its blocks hold, which chance would not. */
static void mend(uint8_t *stored, hs_encoded_chunk *chunk)
{
    static uint8_t decoded[MOST_DECODED];
    if (chunk->stored_bytes < 6)
        return;
    z_stream stream = {.next_in = stored + 2,
                       .avail_in = (uInt)chunk->stored_bytes - 6,
                       .next_out = decoded,
                       .avail_out = sizeof decoded};
    CHECK(inflateInit2(&stream, -15) == Z_OK);
    if (inflate(&stream, Z_FINISH) == Z_STREAM_END) {
        chunk->decoded_bytes = (int64_t)stream.total_out;
        uint32_t sum = __builtin_bswap32((uint32_t)adler32(1, decoded, (uInt)stream.total_out));
        memcpy(stream.next_in, &sum, sizeof sum);
    }
    inflateEnd(&stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static decoder gpu;
    CHECK(gpu.executor || open_decoder(&gpu));
    if (size < PREFIX_BYTES)
        return 0;
    uint8_t *stored = new_bytes(size - PREFIX_BYTES, 0);
    memcpy(stored, data + PREFIX_BYTES, size - PREFIX_BYTES);
    hs_encoded_chunk chunk = {.stored = stored,
                              .stored_bytes = (int64_t)size - PREFIX_BYTES,
                              .decoded_bytes = data[1] | data[2] << 8,
                              .encoding.shuffle = data[0] / 4,
                              .encoding.checksum = (hs_checksum)(data[0] % 4 % 3)};
    if (data[0] % 4 == 3)
        mend(stored, &chunk);
    add_trial(&gpu, chunk);
    run_trials(&gpu);
    free(stored);
    return 0;
}
