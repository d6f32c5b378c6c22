/* A device takes a whole pipeline that has the form of an hs_encoding, and else at most a shuffle.
 */
#include "input/codec/device_encoding.h"

#include "input/codec/blocks.h"

/* Returns false if a device has no decoder for this filter. */
static bool describe_codec(const hs_filter *filter, hs_encoding *encoding)
{
    if (filter->id == HS_DEFLATE)
        encoding->codec = HS_CODEC_DEFLATE;
    else
        hs_describe_lz4_blocks(filter, encoding);
    return encoding->codec != HS_CODEC_NONE;
}

static bool is_shuffle(const hs_filter *filter)
{
    return filter->id == HS_SHUFFLE && filter->values[0] <= UINT16_MAX;
}

uint32_t hs_device_encoding(const hs_filter *filters, int32_t count, uint32_t skipped,
                            hs_encoding *encoding)
{
    const hs_filter *applied[HS_MAX_FILTERS];
    const hs_filter **end = applied;
    for (int32_t k = 0; k < count; k++) {
        if (!(skipped >> k & 1U))
            *end++ = &filters[k];
    }
    const hs_filter **next = applied;
    *encoding = (hs_encoding){.codec = HS_CODEC_NONE};
    if (next < end && (*next)->id == HS_FLETCHER32) {
        encoding->checksum = HS_CHECKSUM_OF_DATA;
        next++;
    }
    if (next < end && is_shuffle(*next))
        encoding->shuffle = (int32_t)(*next++)->values[0];
    if (next < end && describe_codec(*next, encoding)) {
        next++;
        if (next < end && (*next)->id == HS_FLETCHER32 && encoding->checksum == HS_CHECKSUM_NONE) {
            encoding->checksum = HS_CHECKSUM_OF_STREAM;
            next++;
        }
        if (next == end)
            return (uint32_t)((UINT64_C(1) << count) - 1) & ~skipped;
    }
    /* The host can only undo filters whose result has the chunk's size. That leaves the device a
     * shuffle, if it is the first filter. */
    *encoding = (hs_encoding){.codec = HS_CODEC_NONE};
    if (applied == end || !is_shuffle(applied[0]))
        return 0;
    encoding->shuffle = (int32_t)applied[0]->values[0];
    return 1U << (applied[0] - filters);
}
