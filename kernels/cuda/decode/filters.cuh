/* Undoes the HDF5 filters around a codec, the shuffle and the Fletcher-32 checksum, with any
 * number of thread blocks.
 *
 * Fletcher's checksum looks serial: for each 16-bit word, `sum += word; sum_of_sums += sum`. But
 * the second sum is just that of each word times its distance from the end, and in that form
 * threads can add their shares in any order. The codecs are safe on damaged input, so even the
 * checksum of a stream is verified last. */
#ifndef HS_CUDA_DECODE_FILTERS_CUH
#define HS_CUDA_DECODE_FILTERS_CUH

#include "cuda/decode/block.cuh"
#include "cuda/decode/layout.h"
#include "cuda/decode/unshuffle.cuh"

enum : uint32_t { FLETCHER_MODULUS = 65535 };

HS_DEVICE shuffled payload_planes(const hs_encoded_chunk *chunk)
{
    uint32_t element_size = chunk->encoding.shuffle > 1 ? chunk->encoding.shuffle : 1;
    uint32_t size = (uint32_t)hs_payload_bytes(&chunk->encoding, chunk->decoded_bytes);
    bool is_stored = chunk->encoding.codec == HS_CODEC_NONE;
    return shuffled{is_stored ? (const uint8_t *)chunk->stored : hs_payload_of(chunk), 0,
                    element_size, size / element_size};
}

/* Turns the payload into the decoded chunk. */
HS_DEVICE void unshuffle_payload(team all, const hs_encoded_chunk *chunk)
{
    if (!hs_payload_is_decoded(&chunk->encoding))
        unshuffle_bytes(all, payload_planes(chunk), (uint8_t *)chunk->decoded,
                        (uint32_t)chunk->decoded_bytes);
}

/* Reduces a sum as HDF5 does: to 0 only if it is 0, and otherwise to a number from 1 to 65535. */
HS_DEVICE uint32_t fold(uint64_t sum)
{
    return sum == 0 ? 0 : (uint32_t)((sum - 1) % FLETCHER_MODULUS) + 1;
}

struct fletcher_sums {
    uint64_t plain, weighted;
};

/* This thread's share of the sums. The bytes are read as big-endian 16-bit words. */
HS_DEVICE fletcher_sums sum_words(team all, const uint8_t *bytes, uint32_t size)
{
    uint32_t words = size - size / 2;
    fletcher_sums sums = {0, 0};
    HS_UNROLL_4
    for (uint32_t quad = all.member; quad < size / 16; quad += all.size) {
        uint4 loaded = ((const uint4 *)bytes)[quad];
        const uint32_t pairs[] = {loaded.x, loaded.y, loaded.z, loaded.w};
        uint32_t part = 0;
        uint32_t moment = 0;
        HS_UNROLL
        for (uint32_t k = 0; k < 8; k++) {
            uint32_t word = __byte_perm(pairs[k / 2], 0, k % 2 ? 0x4423 : 0x4401);
            part += word;
            moment += k * word;
        }
        sums.plain += part;
        /* The weight is reduced by the modulus so that the sum cannot overflow, and the modulus is
         * added back so that the subtraction cannot go negative. */
        sums.weighted +=
            (uint64_t)((words - 8 * quad) % FLETCHER_MODULUS + FLETCHER_MODULUS) * part - moment;
    }
    uint32_t rest = size - size % 16 + all.member;
    if (rest < size) {
        uint32_t part = (uint32_t)bytes[rest] << (rest % 2 ? 0 : 8);
        sums.plain += part;
        sums.weighted += (words - rest / 2) * part;
    }
    return sums;
}

/* This block's share of the sums, folded. All its threads call it. */
HS_DEVICE fletcher_sums sum_chunk(team all, const hs_encoded_chunk *chunk)
{
    bool of_data = chunk->encoding.checksum == HS_CHECKSUM_OF_DATA;
    fletcher_sums sums =
        sum_words(all, (const uint8_t *)(of_data ? chunk->decoded : chunk->stored),
                  (uint32_t)(of_data ? chunk->decoded_bytes : hs_stream_bytes(chunk)));
    uint32_t plain = block_sum(fold(sums.plain));
    return fletcher_sums{fold(plain), fold(block_sum(fold(sums.weighted)))};
}

HS_DEVICE uint32_t stored_checksum(const hs_encoded_chunk *chunk)
{
    if (chunk->encoding.checksum == HS_CHECKSUM_OF_STREAM)
        return word_at((const uint8_t *)chunk->stored, (uint32_t)hs_stream_bytes(chunk));
    shuffled planes = payload_planes(chunk);
    uint32_t word = 0;
    for (uint32_t k = 0; k < HS_CHECKSUM_BYTES; k++)
        word |= unshuffled_byte(planes, (uint32_t)chunk->decoded_bytes + k) << 8 * k;
    return word;
}

HS_DEVICE bool checksum_holds(const hs_encoded_chunk *chunk, fletcher_sums totals)
{
    return (fold(totals.weighted) << 16 | fold(totals.plain)) == stored_checksum(chunk);
}

#endif
