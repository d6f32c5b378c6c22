/* Walks through the variables in the order of their addresses. */
#include "input/netcdf3/placement.h"

#include <stdlib.h>

typedef struct {
    const hs_cdf_file *file;
    const hs_cdf_variable **sorted; /* the variables that have values, by address */
    int32_t count;
    int32_t record_variables;
} placement;

static int64_t padded_bytes(const hs_cdf_variable *variable)
{
    return hs_round_up(variable->bytes, 4);
}

static bool fail_variable(const placement *p, const hs_cdf_variable *variable, const char *problem)
{
    return hs_fail("%s is damaged: its NetCDF-3 header says that the variable %s %s", p->file->name,
                   variable->path + 1, problem);
}

static bool fail_truncated(const placement *p, const char *what, const char *name)
{
    return hs_fail("%s is truncated: its %lld bytes do not hold all of %s%s. Copy it again, or "
                   "wait until its writer has finished",
                   p->file->name, (long long)p->file->bytes, what, name);
}

/* Every step of a variable is padded to a multiple of 4 bytes, unless it is the only variable in
 * the records. A streamed file has as many records as its length holds. */
static bool measure_records(placement *p, const hs_cdf_header *header, hs_cdf_records *records)
{
    int64_t start = INT64_MAX;
    int64_t end = 0; /* of the values in the first record */
    *records = (hs_cdf_records){hs_max(header->record_count, 0), 0};
    for (int32_t k = 0; k < header->variables.count; k++) {
        const hs_cdf_variable *variable = &header->variables.items[k];
        if (!variable->in_records)
            continue;
        records->stride = ++p->record_variables == 1
                              ? variable->bytes
                              : hs_round_up(records->stride, 4) + padded_bytes(variable);
        if (records->stride > HS_CDF_MAX_BYTES)
            return fail_variable(p, variable, "is too large");
        start = hs_min(start, variable->address);
        end = hs_max(end, variable->address + variable->bytes);
    }
    if (records->stride == 0)
        return true;
    int64_t held = p->file->bytes < end ? 0 : (p->file->bytes - end) / records->stride + 1;
    if (header->record_count != HS_NONE)
        return records->count <= held || fail_truncated(p, "its records", "");
    records->count = held;
    /* The specification pads a lone variable's steps nowhere, but writers may pad its end. */
    int64_t used = hs_round_up(held * records->stride, 4);
    return p->file->bytes - start <= used || fail_truncated(p, "its last record", "");
}

static int by_address(const void *left, const void *right)
{
    const hs_cdf_variable *a = *(const hs_cdf_variable *const *)left;
    const hs_cdf_variable *b = *(const hs_cdf_variable *const *)right;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (a > b) - (a < b);
}

/* A declared size that differs from that of the shape and type shows that one of them is damaged.
 * Readers are told to ignore the declared size, though, and 32 bits cannot hold that of a large
 * variable. So it is overruled where the next variable, or the end of the file, confirms the
 * shape. */
static bool size_is_credible(const placement *p, int32_t k)
{
    const hs_cdf_variable *variable = p->sorted[k];
    uint64_t declared = variable->declared_bytes;
    if (declared == (uint64_t)padded_bytes(variable) || declared == (uint64_t)variable->bytes ||
        declared == 0 || declared == UINT32_MAX || padded_bytes(variable) > UINT32_MAX)
        return true;
    int64_t next = k + 1 < p->count ? p->sorted[k + 1]->address : p->file->bytes;
    return hs_round_up(next - variable->address, 4) == padded_bytes(variable);
}

/* Checks the run of record variables that starts at sorted[first]. They fill a record without
 * gaps. Sets *end to where the values of the last record end. */
static bool check_records(const placement *p, int32_t first, const hs_cdf_records *records,
                          int64_t *end)
{
    int64_t expected = p->sorted[first]->address;
    for (int32_t k = first; k < first + p->record_variables; k++) {
        const hs_cdf_variable *variable = p->sorted[k];
        if (!variable->in_records || variable->address != expected)
            return fail_variable(p, variable, "starts in the wrong place");
        expected += padded_bytes(variable);
        *end = variable->address + (records->count - 1) * records->stride + variable->bytes;
    }
    int32_t last = first + p->record_variables - 1;
    bool ends_file = hs_round_up(*end, 4) == hs_round_up(p->file->bytes, 4);
    return ends_file || size_is_credible(p, last) ||
           fail_variable(p, p->sorted[last], "has a size that does not suit its shape");
}

static bool check_fixed(const placement *p, int32_t k, int64_t *end)
{
    const hs_cdf_variable *variable = p->sorted[k];
    *end = variable->address + variable->bytes;
    if (!size_is_credible(p, k))
        return fail_variable(p, variable, "has a size that does not suit its shape");
    return *end <= p->file->bytes || fail_truncated(p, "the variable ", variable->path + 1);
}

/* A dimension whose length is damaged to 0 turns into the unlimited one. Without records, its
 * variables would then read as empty, although their declared sizes and their values are there. */
static bool check_empty(const placement *p, const hs_cdf_variable *variable)
{
    uint64_t declared = variable->declared_bytes;
    bool has_values = declared > (uint64_t)padded_bytes(variable) &&
                      variable->address < p->file->bytes &&
                      declared <= (uint64_t)hs_round_up(p->file->bytes - variable->address, 4);
    return !has_values || fail_variable(p, variable, "has a size that does not suit its shape");
}

bool hs_cdf_place(hs_arena *arena, const hs_cdf_file *file, const hs_cdf_header *header,
                  hs_cdf_records *records)
{
    placement p = {.file = file,
                   .sorted = HS_NEW(arena, const hs_cdf_variable *, header->variables.count)};
    if (!p.sorted || !measure_records(&p, header, records))
        return false;
    /* Without records, some writers give all record variables one address and no size. */
    for (int32_t k = 0; k < header->variables.count; k++) {
        const hs_cdf_variable *variable = &header->variables.items[k];
        if (records->count > 0 || !variable->in_records)
            p.sorted[p.count++] = variable;
        else if (!check_empty(&p, variable))
            return false;
    }
    qsort((void *)p.sorted, (size_t)p.count, sizeof(const hs_cdf_variable *), by_address);

    int64_t end = header->bytes;
    for (int32_t k = 0; k < p.count; k += p.sorted[k]->in_records ? p.record_variables : 1) {
        const hs_cdf_variable *variable = p.sorted[k];
        if (variable->address < end)
            return fail_variable(&p, variable, "overlaps what comes before it");
        if (!(variable->in_records ? check_records(&p, k, records, &end)
                                   : check_fixed(&p, k, &end)))
            return false;
    }
    return true;
}
