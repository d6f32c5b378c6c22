/* Compiles a scan's instructions into steps over vectors, and gives each step a slot, which is
 * the memory for its result.
 *
 * The steps are grouped in segments. The first segment computes what several sinks share. Each
 * reducer then has one, which is skipped if its value counter is active. Each selector has two:
 * one for its condition, and one for what only its outputs need, which runs over the kept rows
 * alone. */
#ifndef HS_CPU_PROGRAM_H
#define HS_CPU_PROGRAM_H

#include "base/memory.h"
#include "cpu/loop_choice.h"

/* Steps read and write registers, which point to vectors. Register v holds the value of
 * instruction v. Each value also has an auxiliary register, which points to the scalar if the
 * value is a constant, and otherwise to the value's selected rows. */
typedef struct {
    /* NULL for a step that compacts operand 0 to the selected rows */
    const hs_instruction *instruction;
    hs_loop_choice choice; /* its operands are registers here */
    uint8_t sizes[4];      /* for hs_run_in_parts */
    int32_t result;
    int32_t size; /* bytes in one element of the result */
    int32_t slot; /* the result's slot starts at this times the executor's `slot_length` */
} hs_vector_step;

typedef struct {
    hs_vector_step *steps;
    int32_t *starts;     /* each segment's first step, and finally the number of steps */
    int32_t *segment_of; /* the segment that computes each value */
    int32_t slot_bytes;  /* the sum of the element sizes of all slots */
    int32_t busy_bytes;  /* the same, without the slots that hold only selected rows */
} hs_program;

enum { HS_SHARED_SEGMENT = 0 };

static inline int32_t hs_reducer_segment(int32_t reducer)
{
    return 1 + reducer;
}

/* The segment of a selector's condition. That of its outputs is the next one. */
static inline int32_t hs_selector_segment(const hs_scan *scan, int32_t selector)
{
    return 1 + scan->reducer_count + 2 * selector;
}

static inline int32_t hs_auxiliary_register(const hs_scan *scan, int32_t value)
{
    return scan->instruction_count + value;
}

/* Builds the program in the arena. Returns false after hs_fail. */
bool hs_program_build(hs_program *program, const hs_scan *scan, const hs_operation_loops *loops,
                      hs_arena *arena);

#endif
