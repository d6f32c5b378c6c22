/* Chooses which presence tests a fold can stand in for, and applies the others. */
#include "cpu/reduce/presence.h"

#include "cpu/prefetch.h"

/* Returns a bit for each test of a value that fold k reads, if its loops can notice a NaN. */
static unsigned tests_within(const hs_accumulator *accumulator, int k)
{
    const hs_presence_tests *tests = &accumulator->presence;
    const hs_fold_source *source = &accumulator->sources[k];
    bool is_extreme = accumulator->addends[k] >= HS_ADD_KEY && !accumulator->reducer->bin_axes;
    unsigned found = 0;
    for (int test = 0; test < tests->count; test++) {
        bool reads = is_extreme && source->value == tests->values[test];
        for (int f = 0; f < source->factor_count; f++)
            reads |= source->factors[f] == tests->values[test];
        found |= (unsigned)(reads && hs_is_float(tests->types[test])) << test;
    }
    return found;
}

void hs_plan_presence(hs_accumulator *accumulator, const hs_presence_tests *listed)
{
    hs_presence_tests *tests = &accumulator->presence;
    *tests = *listed;
    unsigned deferred = 0;
    for (int k = 0; k < accumulator->reducer->fold_count; k++) {
        if (__builtin_popcount(tests_within(accumulator, k)) > accumulator->deferred_tests) {
            deferred = tests_within(accumulator, k);
            accumulator->deferred_tests = __builtin_popcount(deferred);
            accumulator->sentinel = k;
        }
    }
    const hs_fold_source *sentinel = &accumulator->sources[accumulator->sentinel];
    for (int test = 0, front = 0, back = listed->count; test < listed->count; test++) {
        int place = deferred >> test & 1 ? --back : front++;
        tests->values[place] = listed->values[test];
        tests->types[place] = listed->types[test];
        for (int f = 0; f < sentinel->factor_count; f++)
            accumulator->tested_factors |= (unsigned)(sentinel->factors[f] == listed->values[test])
                                           << f;
    }
}

static void build_mask(hs_vector_reduction *vector, int test_count)
{
    hs_executor *executor = vector->executor;
    hs_accumulator *accumulator = vector->accumulator;
    const hs_presence_tests *tests = &accumulator->presence;
    /* An initialiser would first clear the whole structure, which is slow beside a short vector. */
    hs_mask_input request;
    request.reducer = accumulator->reducer;
    request.values = executor->registers;
    request.count = executor->count;
    request.presence = tests;
    request.test_count = test_count;
    request.mask = executor->scratch.mask;
    request.bins = executor->scratch.bins;
    request.tallies = &accumulator->tallies;
    /* The loop of an exact sum is slow enough to hide all of the prefetching, so it is left to that
     * loop. */
    for (int k = 0; k < tests->count; k++)
        request.upcoming[k] = accumulator->exact || accumulator->deferred_tests
                                  ? executor->registers[tests->values[k]]
                                  : hs_upcoming(executor, tests->values[k]);
    executor->loops.masks->build_mask(&vector->masked, &request);
    vector->defers = vector->masked.test_count < tests->count;
    accumulator->had_missing =
        vector->masked.failed >> (tests->count - accumulator->deferred_tests);
}

void hs_mask_vector(hs_vector_reduction *vector)
{
    const hs_accumulator *accumulator = vector->accumulator;
    vector->missing_before = accumulator->tallies.missing;
    build_mask(vector, accumulator->presence.count -
                           (accumulator->had_missing ? 0 : accumulator->deferred_tests));
}

/* Tests are deferred only if nothing lies outside the bins, so the other tallies have not moved. */
void hs_apply_deferred_tests(hs_vector_reduction *vector)
{
    if (!vector->defers)
        return;
    vector->accumulator->tallies.missing = vector->missing_before;
    build_mask(vector, vector->accumulator->presence.count);
}
