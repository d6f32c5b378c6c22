/* Binds the operator `in` to a few comparisons, or to a look-up in a bitmap or a hash set. */
#include "query/bind/sets.h"

#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/values.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/range.h"
#include "query/parse/number.h"
#include "query/parse/source.h"

enum { MOST_COMPARED = 4, SPARSE_SET_MEMBERS = 4096, AHEAD = 16 };
/* A bitmap is chosen if it is this small, or has at most a word for each member. */
enum { SMALL_BITMAP_WORDS = 4096 };

/* Finds the word that stands for a number among the values of a type. Returns false if none of
 * them equals it. */
static bool word_of(hs_number number, hs_type domain, uint64_t *word)
{
    if (domain == HS_F64) {
        *word = hs_key_F64(number.real + 0.0);
        return !isnan(number.real);
    }
    *word = (uint64_t)number.integer;
    return hs_range_fits((hs_range){number.integer, number.integer}, domain);
}

/* Fills the open-addressing table. Returns false if the word that marks vacant slots is itself a
 * member; the caller then tries another. */
static bool fill_set(const hs_table *set, uint64_t *words, const hs_values *values, hs_type domain)
{
    for (int64_t slot = 0; slot < set->count; slot++)
        words[slot] = set->vacant;
    for (int64_t k = 0; values->data && k < values->count; k++) {
        uint64_t word = 0;
        if (k + AHEAD < values->count && word_of(hs_value_at(values, k + AHEAD), domain, &word))
            __builtin_prefetch(&words[hs_set_home(set, word)]);
        if (!word_of(hs_value_at(values, k), domain, &word))
            continue;
        if (word == set->vacant)
            return false;
        words[hs_set_slot(set, word)] = word;
    }
    return true;
}

/* Returns a bitmap, as yet without words, that spans the members. Its count is 0 if they lie too
 * far apart, or are not known. */
static hs_table size_bitmap(const hs_values *values, hs_type domain)
{
    uint64_t flip = domain == HS_I64 ? HS_SIGN_BIT : 0;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for (int64_t k = 0; domain != HS_F64 && values->data && k < values->count; k++) {
        uint64_t word = 0;
        if (!word_of(hs_value_at(values, k), domain, &word))
            continue;
        least = (word ^ flip) < least ? word ^ flip : least;
        greatest = (word ^ flip) > greatest ? word ^ flip : greatest;
    }
    if (least > greatest ||
        (greatest - least) / 64 >= (uint64_t)hs_max(values->count, SMALL_BITMAP_WORDS))
        return (hs_table){0};
    return (hs_table){.count = (int64_t)(greatest - least + 1) / 64 + 1,
                      .vacant = least ^ flip,
                      .is_bitmap = true};
}

static bool build_bitmap(hs_job *job, const hs_values *values, hs_type domain, hs_table bitmap,
                         int32_t *resource)
{
    uint64_t *words = hs_job_buffer(job, bitmap.count * 8);
    if (!words)
        return false;
    memset(words, 0, (size_t)bitmap.count * 8);
    for (int64_t k = 0; k < values->count; k++) {
        uint64_t word = 0;
        if (word_of(hs_value_at(values, k), domain, &word))
            words[(word - bitmap.vacant) / 64] |= UINT64_C(1) << (word - bitmap.vacant) % 64;
    }
    bitmap.words = words;
    *resource = hs_add_resource(&job->graph, hs_arena_copy(&job->arena, &bitmap, sizeof bitmap));
    return true;
}

static bool build_set(hs_job *job, const hs_values *values, hs_type domain, hs_span span,
                      int32_t *resource)
{
    hs_table bitmap = size_bitmap(values, domain);
    if (bitmap.count)
        return hs_reserve_memory(job, 8.0 * (double)bitmap.count, span) &&
               build_bitmap(job, values, domain, bitmap, resource);
    /* Most look-ups miss, and a miss is quicker in a sparser table. */
    int64_t wanted = values->count < SPARSE_SET_MEMBERS ? 8 * values->count : values->count * 3 / 2;
    int64_t slots = 1;
    while (slots <= wanted)
        slots *= 2;
    if (slots < 3 * values->count && hs_memory_fits(job, 16.0 * (double)slots))
        slots *= 2;
    if (!hs_reserve_memory(job, 8.0 * (double)slots, span))
        return false;
    slots = values->data ? slots : 1;
    hs_table *set = HS_NEW(&job->arena, hs_table, 1);
    uint64_t *words = hs_job_buffer(job, slots * 8);
    if (!set || !words)
        return false;
    *set = (hs_table){.words = words, .count = slots};
    do
        set->vacant = set->vacant * UINT64_C(6364136223846793005) + UINT64_C(0xa5c3f00d13579bdf);
    while (!fill_set(set, words, values, domain));
    *resource = hs_add_resource(&job->graph, set);
    return true;
}

static int32_t compare_with_each(hs_graph *graph, int32_t node, const hs_values *values)
{
    int32_t found = hs_constant(graph, HS_BOOL, (hs_scalar){0});
    for (int64_t k = 0; k < values->count; k++) {
        hs_number number = hs_value_at(values, k);
        int32_t member =
            number.is_integer ? hs_integer(graph, number.integer) : hs_real(graph, number.real);
        found =
            hs_apply(graph, HS_OP_OR_BOOL, found, hs_apply(graph, HS_OP_EQUAL_I64, node, member));
    }
    return found;
}

static bool look_in_set(hs_job *job, const hs_values *values, const hs_term *set, int32_t *node)
{
    hs_graph *graph = &job->graph;
    hs_type type = hs_type_of(graph, *node);
    hs_type domain = hs_is_float(type) || hs_is_float(values->type) ? HS_F64
                     : type == HS_U64                               ? HS_U64
                                                                    : HS_I64;
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_SET,
                           .words = {(intptr_t)values->data, values->count, values->type, domain}});
    if (!entry ||
        (entry->number == HS_NONE && !build_set(job, values, domain, set->span, &entry->number)))
        return false;
    int32_t word = hs_convert(graph, *node, domain);
    if (domain == HS_F64) {
        word = hs_apply(graph, HS_OP_ADD_F64, word, hs_real(graph, 0));
        word = hs_apply(graph, HS_OP_KEY_F64, word, HS_NONE);
    }
    *node = hs_look_up(graph, HS_OP_MEMBER, entry->number, word);
    return true;
}

/* Rounds the members to float32. The same members give the same array each time. */
static bool narrow_members(hs_job *job, hs_values *values)
{
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_SET,
                           .words = {(intptr_t)values->data, values->count, values->type, HS_F32}});
    if (entry && !entry->value) {
        float *members = entry->value = HS_NEW(&job->arena, float, values->count);
        for (int64_t k = 0; members && k < values->count; k++)
            members[k] = (float)hs_value_at(values, k).real;
    }
    *values = (hs_values){HS_F32, values->count, entry ? entry->value : NULL};
    return values->data != NULL;
}

hs_outcome hs_bind_membership(hs_job *job, hs_term *term, const hs_term *set)
{
    hs_values values;
    HS_RETURN_UNLESS_DONE(hs_fetch_values(job, set, &values));
    if (term->widened && (set->listed || set->weak) && values.data && values.count > 0 &&
        !narrow_members(job, &values))
        return hs_failed();
    hs_keep_time_exact(job, term);
    int32_t node = term->node;
    if (values.data && values.count <= MOST_COMPARED)
        node = compare_with_each(&job->graph, node, &values);
    else if (!look_in_set(job, &values, set, &node))
        return hs_failed();
    if (term->valid != HS_NONE)
        node = hs_apply(&job->graph, HS_OP_AND_BOOL, node, term->valid);
    *term = hs_term_of(job, node, term->frame, hs_span_between(term->span, set->span));
    return hs_done();
}
