/* Text encodings and edit distance. */
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { BYTE_ORDER_MARK = 0xfeff, LAST_CHARACTER = 0x10ffff, COMPARED_BYTES = 128 };

typedef struct {
    const uint8_t *at, *end;
    int unit; /* bytes a code unit: 1, 2 or 4 */
    bool big_endian;
} decoder;

static bool is_character(uint32_t code)
{
    return code <= LAST_CHARACTER && (code < 0xd800 || code > 0xdfff);
}

static int decode_utf8(const uint8_t *bytes, size_t room, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if ((bytes[0] & 0xc0) == 0x80 || bytes[0] >= 0xf8 || (size_t)length > room)
        return 0;
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (int k = 1; k < length; k++) {
        if ((bytes[k] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[k] & 0x3fU);
    }
    *character = code;
    return code >= least[length] && is_character(code) ? length : 0;
}

int hs_utf8_decode(const char *text, uint32_t *character)
{
    return decode_utf8((const uint8_t *)text, SIZE_MAX, character);
}

static char *encode_utf8(char *to, uint32_t code)
{
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(tail ? 0xff80U >> tail | code >> 6 * tail : code);
    while (tail--)
        *to++ = (char)(0x80 | (code >> 6 * tail & 0x3f));
    return to;
}

static bool next_unit(decoder *from, uint32_t *unit)
{
    if (from->end - from->at < from->unit)
        return false;
    *unit = 0;
    for (int k = 0; k < from->unit; k++)
        *unit = *unit << 8 | from->at[from->big_endian ? k : from->unit - 1 - k];
    from->at += from->unit;
    return true;
}

static bool next_character(decoder *from, uint32_t *code)
{
    if (from->unit == 1) {
        int length = decode_utf8(from->at, (size_t)(from->end - from->at), code);
        from->at += length;
        return length > 0;
    }
    if (!next_unit(from, code))
        return false;
    uint32_t low = 0;
    if (from->unit == 2 && *code >> 10 == 0x36 && next_unit(from, &low) && low >> 10 == 0x37)
        *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
    return is_character(*code);
}

/* Without a mark, the zero bytes of the first ASCII character give a wide encoding away. */
static decoder choose_decoder(const uint8_t *text, size_t bytes)
{
    decoder from = {.at = text, .end = text + bytes, .unit = 1};
    bool marked_little = bytes >= 2 && text[0] == 0xff && text[1] == 0xfe;
    bool marked_big = bytes >= 2 && text[0] == 0xfe && text[1] == 0xff;
    const uint8_t *zero = bytes ? memchr(text, 0, bytes < 16 ? bytes : 16) : NULL;
    if (bytes >= 4 && bytes % 4 == 0 && ((!text[2] && !text[3]) || (!text[0] && !text[1]))) {
        from.unit = 4;
        from.big_endian = !text[0] && !text[1];
    } else if (marked_little || marked_big) {
        from.unit = 2;
        from.big_endian = marked_big;
    } else if (zero && bytes % 2 == 0 && (zero - text < 2 || text[0] >= 0x80 || text[1] >= 0x80)) {
        from.unit = 2;
        from.big_endian = (zero - text) % 2 == 0;
    }
    return from;
}

static bool convert(decoder from, char *to, size_t *length)
{
    const char *start = to;
    size_t line = 1;
    uint32_t previous = '\n';
    while (from.at < from.end) {
        uint32_t code = 0;
        if (!next_character(&from, &code))
            return hs_mistake("line %zu is not UTF-%d text: save it as UTF-8", line, 8 * from.unit);
        if (code == 0)
            return hs_mistake("line %zu holds a NUL byte, so this is not text", line);
        /* Files that were joined have a mark at the start of each part. */
        bool is_mark = code == BYTE_ORDER_MARK && (previous == '\n' || previous == '\r');
        if (is_mark)
            continue;
        if (code != '\n' || previous != '\r') {
            to = encode_utf8(to, code == '\r' ? '\n' : code);
            line += to[-1] == '\n';
        }
        previous = code;
    }
    *length = (size_t)(to - start);
    return true;
}

char *hs_text_to_utf8(const void *text, size_t bytes, size_t *length)
{
    decoder from = choose_decoder(bytes ? text : "", bytes);
    char *converted = hs_allocate((int64_t)(from.unit == 2 ? bytes + bytes / 2 : bytes) + 1, 1);
    if (converted && !convert(from, converted, length)) {
        free(converted);
        return NULL;
    }
    return converted;
}

static int change_cost(char a, char b)
{
    bool letter = (a | 0x20) >= 'a' && (a | 0x20) <= 'z';
    return a == b ? 0 : letter && (a ^ b) == 0x20 ? 1 : 2;
}

static int least(int a, int b)
{
    return a < b ? a : b;
}

static const char *compared_end(const char *name, int *length)
{
    size_t bytes = strlen(name);
    *length = bytes < COMPARED_BYTES ? (int)bytes : COMPARED_BYTES;
    return name + bytes - *length;
}

int hs_edit_distance(const char *a, const char *b)
{
    int a_length = 0;
    int b_length = 0;
    a = compared_end(a, &a_length);
    b = compared_end(b, &b_length);
    int rows[3][COMPARED_BYTES + 1];
    for (int j = 0; j <= b_length; j++)
        rows[0][j] = 2 * j;
    for (int i = 1; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i - 1) % 3];
        row[0] = 2 * i;
        for (int j = 1; j <= b_length; j++) {
            int changed = above[j - 1] + change_cost(a[i - 1], b[j - 1]);
            row[j] = least(changed, least(above[j], row[j - 1]) + 2);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], rows[(i - 2) % 3][j - 2] + 2);
        }
    }
    return rows[a_length % 3][b_length];
}

void hs_nearest_offer(hs_nearest *nearest, const char *candidate)
{
    int length = (int)strnlen(nearest->wanted, COMPARED_BYTES);
    int allowed = nearest->best ? nearest->distance - 1 : length + 1;
    if (2 * abs((int)strnlen(candidate, COMPARED_BYTES) - length) > allowed)
        return;
    int distance = hs_edit_distance(nearest->wanted, candidate);
    if (distance <= allowed) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
