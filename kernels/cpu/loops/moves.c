/* Gathers from strided arrays and tables, and stream compaction. */
#include "cpu/loops/moves.h"

#include "cpu/loops/bytes.h"

/* Blocks with rows shorter than this are copied column by column, which makes the inner loop
 * long. */
enum { SHORT_RUN = 8 };

HS_INLINE void copy_spaced(char *to, int64_t to_stride, const char *from, int64_t stride, int count,
                           int size)
{
    HS_EACH (i, count)
        memcpy(to + i * to_stride, from + i * stride, size);
}

/* Takes every other byte or 16-bit integer, as the first half of a word twice its size. The last
 * has no second half to read. */
HS_INLINE void copy_alternate(char *to, const char *from, int count, int size)
{
    const int shift = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 * size : 0;
    HS_EACH (i, count - 1) {
        uint16_t bytes_2 = 0;
        uint32_t bytes_4 = 0;
        if (size == 1) {
            memcpy(&bytes_2, from + 2 * i, sizeof bytes_2);
            to[i] = (char)(bytes_2 >> shift);
        } else {
            memcpy(&bytes_4, from + 4 * i, sizeof bytes_4);
            bytes_2 = (uint16_t)(bytes_4 >> shift);
            memcpy(to + 2 * i, &bytes_2, sizeof bytes_2);
        }
    }
    memcpy(to + (count - 1) * size, from + (count - 1) * 2 * size, size);
}

/* Takes every other 32-bit element, or reverses them. Shuffles across the halves of a wider
 * register take some processors four times as long. */
HS_INLINE void shuffle_words(char *to, const char *from, int64_t stride, int count)
{
    typedef uint32_t four __attribute__((vector_size(16)));
    int64_t i = 0;
    _Pragma("GCC unroll 4") for (; i + 4 < count; i += 4)
    {
        four a;
        four b;
        memcpy(&a, from + (stride < 0 ? i + 3 : i) * stride, sizeof a);
        memcpy(&b, from + (i + 2) * stride, stride < 0 ? 0 : sizeof b);
        four taken = stride < 0 ? (four){a[3], a[2], a[1], a[0]} : (four){a[0], a[2], b[0], b[2]};
        memcpy(to + i * 4, &taken, sizeof taken);
    }
    for (; i < count; i++)
        memcpy(to + i * 4, from + i * stride, 4);
}

/* The common strides are spelled out as constants, so that the compiler can use SIMD shuffles. */
HS_INLINE void gather_run(char *to, const char *from, int64_t stride, int count, int size)
{
    if (stride == size)
        memcpy(to, from, (size_t)count * size);
    else if (stride == 0)
        copy_spaced(to, size, from, 0, count, size);
    else if (size == 4 && stride == -4)
        shuffle_words(to, from, -4, count);
    else if (size == 4 && stride == 8)
        shuffle_words(to, from, 8, count);
    else if (stride == -size)
        copy_spaced(to, size, from, -size, count, size);
    else if (stride == 2 * size && size < 4)
        copy_alternate(to, from, count, size);
    else if (stride == 2 * size)
        copy_spaced(to, size, from, 2 * size, count, size);
    else if (stride == 3 * size && size >= 4)
        copy_spaced(to, size, from, 3 * size, count, size);
    else
        copy_spaced(to, size, from, stride, count, size);
}

HS_INLINE void gather_sized(char *to, const char *from, const int64_t *strides,
                            const hs_row_block *blocks, int block_count, int size)
{
    int64_t stride = strides[0];
    int64_t row_stride = strides[1];
    for (int b = 0; b < block_count; b++) {
        hs_row_block block = blocks[b];
        char *packed = to + block.first * size;
        const char *start = from + block.offset;
        int row_bytes = block.length * size;
        if (block.length < SHORT_RUN)
            for (int i = 0; i < block.length; i++)
                copy_spaced(packed + i * size, row_bytes, start + i * stride, row_stride,
                            block.rows, size);
        else
            for (int row = 0; row < block.rows; row++)
                gather_run(packed + row * row_bytes, start + row * row_stride, stride, block.length,
                           size);
    }
}

static void gather(void *to, const char *from, const int64_t *strides, const hs_row_block *blocks,
                   int block_count, int size)
{
    if (size == 1)
        gather_sized(to, from, strides, blocks, block_count, 1);
    else if (size == 2)
        gather_sized(to, from, strides, blocks, block_count, 2);
    else if (size == 4)
        gather_sized(to, from, strides, blocks, block_count, 4);
    else
        gather_sized(to, from, strides, blocks, block_count, 8);
}

HS_INLINE void count_from(int64_t *to, int64_t spacing, uint64_t offset, uint64_t step, int count)
{
    HS_EACH (i, count) {
        to[i * spacing] = (int64_t)offset;
        offset += step;
    }
}

static void offsets(int64_t *to, int64_t origin, const int64_t *strides, const hs_row_block *blocks,
                    int block_count)
{
    uint64_t stride = strides[0];
    uint64_t row_stride = strides[1];
    for (int b = 0; b < block_count; b++) {
        hs_row_block block = blocks[b];
        int64_t *packed = to + block.first;
        uint64_t start = (uint64_t)origin + block.offset;
        if (block.length < SHORT_RUN)
            for (int i = 0; i < block.length; i++)
                count_from(packed + i, block.length, start + i * stride, row_stride, block.rows);
        else
            for (int row = 0; row < block.rows; row++)
                count_from(packed + row * block.length, 1, start + row * row_stride, stride,
                           block.length);
    }
}

/* Bit i is mask[i], for 64 elements. */
HS_INLINE uint64_t mask_bits(const hs_BOOL *mask)
{
    typedef uint16_t halves __attribute__((vector_size(HS_REGISTER_BYTES)));
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += HS_REGISTER_BYTES)
        bits |= byte_signs((bytes)((halves)load_bytes(mask + i) << 7)) << i;
    return bits;
}

#if defined(__AVX2__) && !defined(__AVX512F__)
/* AVX2 has no compress instruction, so it is emulated with a table of permutations. Entry n
 * holds the positions of the bits that are set in n, one in each byte. */
#define LIST_BIT(n, bit) \
    ((uint64_t)((n) >> (bit)&1) * (bit) << 8 * __builtin_popcount((n) & ((1 << (bit)) - 1)))
#define LIST_1(n)                                                                         \
    (LIST_BIT(n, 1) | LIST_BIT(n, 2) | LIST_BIT(n, 3) | LIST_BIT(n, 4) | LIST_BIT(n, 5) | \
     LIST_BIT(n, 6) | LIST_BIT(n, 7))
#define LIST_4(n) LIST_1(n), LIST_1((n) + 1), LIST_1((n) + 2), LIST_1((n) + 3)
#define LIST_16(n) LIST_4(n), LIST_4((n) + 4), LIST_4((n) + 8), LIST_4((n) + 12)
#define LIST_64(n) LIST_16(n), LIST_16((n) + 16), LIST_16((n) + 32), LIST_16((n) + 48)
static const uint64_t set_bits[256] = {LIST_64(0), LIST_64(64), LIST_64(128), LIST_64(192)};

HS_INLINE __m256i lanes_of(unsigned bits)
{
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)set_bits[bits]));
}
#endif

/* Writes the indices of the set bits, counted from `first`. It may write up to
 * HS_SELECTION_SLACK entries past them. */
HS_INLINE void list_many(int32_t *indices, int first, uint64_t bits)
{
#ifdef __AVX512F__
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (int i = 0; i < 64; i += 16) {
        __mmask16 part = (__mmask16)(bits >> i);
        __m512i all = _mm512_add_epi32(lanes, _mm512_set1_epi32(first + i));
        _mm512_storeu_si512(indices, _mm512_mask_compress_epi32(all, part, all));
        indices += __builtin_popcount(part);
    }
#elif defined(__AVX2__)
    for (int i = 0; i < 64; i += 8) {
        uint8_t part = (uint8_t)(bits >> i);
        _mm256_storeu_si256((__m256i *)indices,
                            _mm256_add_epi32(lanes_of(part), _mm256_set1_epi32(first + i)));
        indices += __builtin_popcount(part);
    }
#else
    for (; bits; bits &= bits - 1)
        *indices++ = first + __builtin_ctzll(bits);
#endif
}

/* With a sparse mask, a branch for each element would often be mispredicted. So this first lists
 * the 64-bit words that have any bit set. From a sparse word it then extracts a fixed number of
 * bits, whether or not they are there, and advances by the true count. */
static void list_selected(hs_selection_vector *selection, const hs_BOOL *mask, int count)
{
    enum { FEW = 3 };
    uint64_t words[HS_MAX_WIDTH / 64];
    int starts[HS_MAX_WIDTH / 64];
    int word_count = 0;
    int first = 0;
    for (; first + 64 <= count; first += 64) {
        uint64_t bits = mask_bits(mask + first);
        words[word_count] = bits;
        starts[word_count] = first;
        word_count += bits != 0;
    }
    int32_t *indices = selection->indices;
    int selected = 0;
    for (int w = 0; w < word_count; w++) {
        uint64_t bits = words[w];
        int set = __builtin_popcountll(bits);
        if (set > FEW)
            list_many(indices + selected, starts[w], bits);
        else
            for (int k = 0; k < FEW; k++, bits &= bits - 1)
                indices[selected + k] = starts[w] + __builtin_ctzll(bits | HS_SIGN_BIT);
        selected += set;
    }
    for (; first < count; first++) {
        indices[selected] = first;
        selected += mask[first];
    }
    *selection = (hs_selection_vector){mask, indices, selected, count};
}

#ifdef __AVX2__
/* Packs those of a register's elements whose bit is set, and writes a whole register. */
HS_INLINE void compress_register(char *to, const char *from, unsigned bits, int size)
{
#ifdef __AVX512F__
    __m512i all = _mm512_loadu_si512(from);
    _mm512_storeu_si512(to, size == 4 ? _mm512_mask_compress_epi32(all, (__mmask16)bits, all)
                                      : _mm512_mask_compress_epi64(all, (__mmask8)bits, all));
#else
    static const uint8_t doubled[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                        0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
    __m256i all = _mm256_loadu_si256((const __m256i *)from);
    __m256i lanes = lanes_of(size == 4 ? bits : doubled[bits]);
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(all, lanes));
#endif
}
#endif

/* Compacts a dense selection one register at a time. Each store writes a whole register, so it
 * stops when less than that remains to be written. Returns the number of elements that it took. */
HS_INLINE int compress(char *to, const char *from, hs_selection_vector selection, int size)
{
    int taken = 0;
#ifdef __AVX2__
    int lanes = HS_REGISTER_BYTES / size;
    if (size < 4 || selection.count < 2 * selection.total / lanes)
        return 0;
    for (int first = 0; first + 64 <= selection.total; first += 64) {
        uint64_t bits = mask_bits(selection.mask + first);
        for (int i = 0; i < 64; i += lanes) {
            if (taken + lanes > selection.count)
                return taken;
            unsigned part = (unsigned)(bits >> i) & ((1U << lanes) - 1);
            compress_register(to + taken * size, from + (first + i) * size, part, size);
            taken += __builtin_popcount(part);
        }
    }
#else
    (void)to, (void)from, (void)selection, (void)size;
#endif
    return taken;
}

HS_INLINE void take_from(int first, char *to, const char *from, int64_t stride,
                         const hs_selection_vector *selection, int64_t size)
{
    const int32_t *indices = selection->indices;
    for (int k = first, count = selection->count; k < count; k++)
        memcpy(to + k * size, from + indices[k] * stride, size);
}

HS_INLINE void take_sized(char *to, const char *from, int64_t stride,
                          const hs_selection_vector *selection, int size)
{
    take_from(stride == size ? compress(to, from, *selection, size) : 0, to, from, stride,
              selection, size);
}

static void take(void *to, const void *from, int64_t stride, const hs_selection_vector *selection,
                 int size)
{
    if (selection->count == selection->total && stride == size)
        memcpy(to, from, (size_t)selection->count * size);
    else if (size == 1)
        take_sized(to, from, stride, selection, 1);
    else if (size == 2)
        take_sized(to, from, stride, selection, 2);
    else if (size == 4)
        take_sized(to, from, stride, selection, 4);
    else if (size == 8)
        take_sized(to, from, stride, selection, 8);
    else
        take_from(0, to, from, stride, selection, size);
}

/* No branch depends on an index, so the cache misses of a large table overlap. */
HS_INLINE void look_up_sized(char *to, hs_table table, const int64_t *indices, int count, int size)
{
    HS_EACH (i, count) {
        uint64_t inside = 0 - (uint64_t)((uint64_t)indices[i] < (uint64_t)table.count);
        uint64_t index = (uint64_t)indices[i] & inside;
        uint64_t bits = size == 8   ? table.words[index]
                        : size == 4 ? ((const uint32_t *)table.words)[index]
                                    : ((const uint8_t *)table.words)[index];
        bits = (bits & inside) | (table.vacant & ~inside);
        if (size == 8)
            ((uint64_t *)to)[i] = bits;
        else if (size == 4)
            ((uint32_t *)to)[i] = (uint32_t)bits;
        else
            ((uint8_t *)to)[i] = (uint8_t)bits;
    }
}

static void look_up(void *to, hs_table table, const int64_t *indices, int count)
{
    if (table.narrow == 1)
        look_up_sized(to, table, indices, count, 1);
    else if (table.narrow == 4)
        look_up_sized(to, table, indices, count, 4);
    else
        look_up_sized(to, table, indices, count, 8);
}

/* Looks up 32 integers at a time with AVX2's gather, if the bitmap's range lies within theirs.
 * Returns how many it has done. */
HS_INLINE int gather_bits(hs_BOOL *to, hs_table bitmap, const int32_t *values, int count)
{
    int done = 0;
#ifdef HS_LANE_MASKS
    int64_t first = (int64_t)bitmap.vacant;
    int64_t last = bitmap.count * 64 - 1;
    if (first < INT32_MIN || first > INT32_MAX - last)
        return 0;
    for (; done + 32 <= count; done += 32) {
        __m256i found[4];
        for (int k = 0; k < 4; k++) {
            __m256i bit = _mm256_sub_epi32((__m256i)load_bytes(values + done + 8 * k),
                                           _mm256_set1_epi32((int32_t)first));
            bit = _mm256_min_epu32(bit, _mm256_set1_epi32((int32_t)last));
            __m256i words =
                _mm256_i32gather_epi32((const int *)bitmap.words, _mm256_srli_epi32(bit, 5), 4);
            __m256i above = _mm256_andnot_si256(bit, _mm256_set1_epi32(31));
            found[k] = _mm256_srai_epi32(_mm256_sllv_epi32(words, above), 31);
        }
        _mm256_storeu_si256((__m256i *)(to + done), mask_of_lanes(found, 4));
    }
#else
    (void)to, (void)bitmap, (void)values, (void)count;
#endif
    return done;
}

static void look_up_bits(hs_BOOL *to, hs_table bitmap, const void *values, bool narrow, int count)
{
    if (narrow)
        for (int i = gather_bits(to, bitmap, values, count); i < count; i++)
            to[i] = hs_bitmap_has(&bitmap, (uint64_t)((const int32_t *)values)[i]);
    else
        for (int i = 0; i < count; i++)
            to[i] = hs_bitmap_has(&bitmap, ((const uint64_t *)values)[i]);
}

/* Lists the answer for each of the `span` integers from `least` on. An entry that answers for few
 * of them is written a fixed number of times, which needs no unpredictable branch, and the next
 * entries overwrite the excess. */
static void search_range(int32_t *answers, hs_table table, int64_t least, int span)
{
    enum { FEW = 32 };
    const int64_t *sorted = (const int64_t *)table.words;
    int64_t greatest = least + (span - 1);
    for (int64_t entry = hs_table_search(&table, least), start = 0, end = 0; start < span;
         entry++, start = end) {
        int32_t *to = answers + start;
        bool is_last = entry + 1 == table.count || sorted[entry + 1] > greatest;
        end = is_last ? span : sorted[entry + 1] - least;
        if (end - start <= FEW && start + FEW <= span) {
            for (int i = 0; i < FEW; i++)
                to[i] = (int32_t)entry;
        } else {
            HS_EACH (i, (int)(end - start))
                to[i] = (int32_t)entry;
        }
    }
}

/* The values are often positions along an axis, which lie close together. Otherwise all of them
 * take each step of a binary search together, so that their cache misses overlap. */
static void search(int32_t *to, hs_table table, const int64_t *values, int count, int32_t *scratch)
{
    if (count == 0)
        return;
    const int64_t *sorted = (const int64_t *)table.words;
    uint64_t strays = 0;
    for (int i = 0; i < count; i++)
        strays |= (uint64_t)values[i] - (uint64_t)values[0] - (uint64_t)i;
    int64_t least = values[0];
    int64_t greatest = values[count - 1];
    bool consecutive = !strays && least <= greatest;
    for (int i = 0; !consecutive && i < count; i++) {
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    if (consecutive) {
        search_range(to, table, least, count);
    } else if ((uint64_t)greatest - (uint64_t)least < (uint64_t)count) {
        search_range(scratch, table, least, (int)(greatest - least) + 1);
        HS_EACH (i, count)
            to[i] = scratch[values[i] - least];
    } else {
        int32_t first = hs_table_search(&table, least);
        int32_t last = hs_table_search(&table, greatest);
        HS_EACH (i, count)
            to[i] = first;
        for (int64_t span = (int64_t)last - first + 1; span > 1; span -= span / 2) {
            int32_t half = (int32_t)(span / 2);
            HS_EACH (i, count)
                to[i] += half & -(int32_t)(values[i] >= sorted[to[i] + half]);
        }
    }
}

const hs_move_loops HS_IN_ISA(hs_moves) = {gather,  offsets,      list_selected, take,
                                           look_up, look_up_bits, search,        search_range};
