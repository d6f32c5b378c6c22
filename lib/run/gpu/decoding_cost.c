/* The backend knows what its decoders cost. The cores' rates here are the best that were measured.
 */
#include "run/gpu/decoding_cost.h"

#include <stdlib.h>

#include "base/system.h"

#define INFLATE_BYTES_A_SECOND 0.9e9
/* This is for LZ4, a shuffle, or deflate that compresses more than tenfold. */
#define QUICK_BYTES_A_SECOND 3e9
#define AFFORDABLE_SECONDS 0.005

hs_decoding_cost hs_gpu_chunk_cost(const hs_fetch *fetch)
{
    const hs_storage_layout *layout = fetch->layout;
    const hs_backend *gpu = hs_gpu_backend();
    if (!layout || layout->encoded_chunk_bytes == 0 ||
        layout->encoded_chunk_bytes > HS_LARGEST_GPU_CHUNK || !gpu->decoding_cost ||
        !hs_environment_number("H5SIFT_GPU_DECODING", 1))
        return (hs_decoding_cost){0};
    return gpu->decoding_cost(&layout->encoding, layout->encoded_chunk_bytes);
}

double hs_stored_share(const hs_storage_layout *layout)
{
    return fmin((double)layout->stored_bytes / fmax(layout->decoded_bytes, 1), 1);
}

double hs_core_chunk_seconds(const hs_storage_layout *layout)
{
    bool is_slow = layout->encoding.codec == HS_CODEC_DEFLATE && hs_stored_share(layout) > 0.1;
    return (double)layout->encoded_chunk_bytes /
           (is_slow ? INFLATE_BYTES_A_SECOND : QUICK_BYTES_A_SECOND);
}

int64_t hs_chunks_in_box(const hs_fetch *fetch, const int64_t *extent)
{
    const hs_storage_layout *layout = fetch->layout;
    /* The chunk that is planned with may consist of several stored ones. */
    int64_t chunks = hs_ceil_div(hs_product(layout->chunk, fetch->axes) * fetch->record_size,
                                 layout->encoded_chunk_bytes);
    for (int d = 0; d < fetch->axes; d++) {
        int64_t along = fetch->scan_axis[d] == HS_NONE ? 1 : extent[fetch->scan_axis[d]];
        int64_t halo = fetch->high[d] - fetch->low[d];
        int64_t span = (along - 1) * llabs(fetch->step[d]) + halo + 1;
        chunks *= hs_min(hs_ceil_div(span, layout->chunk[d]), along + halo);
    }
    return chunks;
}

bool hs_requires_gpu_decoding(void)
{
    return hs_environment_number("H5SIFT_GPU_DECODING", 0);
}

bool hs_gpu_decodes_sooner(const hs_fetch *fetch, int64_t chunks, bool is_whole_box)
{
    hs_decoding_cost cost = hs_gpu_chunk_cost(fetch);
    if (!cost.supported || hs_requires_gpu_decoding())
        return cost.supported;
    double on_core = (double)chunks * hs_core_chunk_seconds(fetch->layout);
    return cost.seconds <= on_core + (is_whole_box ? AFFORDABLE_SECONDS : 0);
}
