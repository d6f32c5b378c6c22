/* A random scan with its data, and what a plain scalar evaluation of it gives. */
#ifndef HS_TESTS_TRIAL_H
#define HS_TESTS_TRIAL_H

#include "../check.h"
#include "backend.h"
#include "base/memory.h"

enum { MAX_VALUES = 4096, MAX_ENTRIES = 1024, MAX_SINKS = 40 };

/* A column over the whole shape. `view.data` is the element at index 0, somewhere in `bytes`. */
typedef struct {
    char *bytes;
    int64_t size;
    hs_view view;
} stored_column;

typedef struct {
    uint64_t seed;
    hs_arena arena;
    bool simple; /* sinks fed straight from packed columns, as fast paths like them */
    hs_scan scan;
    hs_instruction instructions[MAX_VALUES];
    hs_column columns[MAX_ENTRIES];
    stored_column stored[MAX_ENTRIES];
    hs_bins bins[MAX_ENTRIES];
    hs_table tables[MAX_ENTRIES];
    hs_reducer reducers[MAX_SINKS];
    hs_selector selectors[MAX_SINKS];
} trial;

static inline int64_t draw(trial *t, int64_t low, int64_t high)
{
    return random_between(&t->seed, low, high);
}

static inline bool one_in(trial *t, int odds)
{
    return draw(t, 1, odds) == 1;
}

#define DRAW_FROM(t, Type, ...) \
    ((const Type[]){__VA_ARGS__}[draw(t, 0, HS_COUNT_OF(((const Type[]){__VA_ARGS__})) - 1)])

static inline void *trial_allocate(trial *t, int64_t count, size_t size)
{
    void *memory = hs_arena_allocate(&t->arena, count, size);
    CHECK(memory);
    return memory;
}

/* ---- data.c ---- */

void draw_shape(trial *t);
hs_scalar draw_scalar(trial *t, hs_type type);
/* Each of these returns the new entry. */
int32_t draw_column(trial *t, hs_type type);
int32_t draw_position(trial *t);
int32_t draw_bins(trial *t, bool integers, int32_t most);
int32_t draw_table(trial *t, bool set);

/* ---- scans.c ---- */

/* For a trial that is all zeros. Every hundredth has a million elements. */
void draw_scan(trial *t, uint64_t number);

/* ---- reference.c ---- */

/* The element of a column at an index of the shape. */
const char *stored_at(const trial *t, int32_t column, const int64_t *index);
void evaluate_element(const trial *t, const int64_t *index, hs_scalar *values);

/* Float sums are all kept as pairs, with the sum of their magnitudes. */
typedef struct {
    int64_t cells;
    uint64_t *words;
    double *sums; /* three for each word of `words` */
    hs_tallies tallies;
} expected_state;

void expect_nothing(trial *t, const hs_reducer *reducer, expected_state *expected);
void expect_element(const trial *t, const hs_reducer *reducer, const int64_t *index,
                    const hs_scalar *values, expected_state *expected);
void check_state(const hs_reducer *reducer, const expected_state *expected, const uint64_t *words);

#endif
