/* Gives each kind of finisher a loop of its own, and turns remarks into messages. */
#include "query/lower/finish.h"

#include "base/error.h"

/* The copy of the finisher tells the compiler that writing the columns does not change it. */
#define DEFINE_LOOP(kind)                                                                          \
    static uint32_t finish_##kind(const hs_finisher *given, hs_state state, void *first,           \
                                  void *second)                                                    \
    {                                                                                              \
        const hs_finisher finisher = *given;                                                       \
        uint32_t remarks = 0;                                                                      \
        for (int64_t index = 0; index < state.cells; index++)                                      \
            remarks |=                                                                             \
                hs_finish_cell(&finisher, HS_FINISH_##kind,                                        \
                               (hs_cell){state.words + index, state.cells}, first, second, index); \
        return remarks;                                                                            \
    }
HS_FINISH_KINDS(DEFINE_LOOP)

#define LIST_LOOP(kind) [HS_FINISH_##kind] = finish_##kind,
static uint32_t (*const loops[])(const hs_finisher *, hs_state, void *,
                                 void *) = {HS_FINISH_KINDS(LIST_LOOP)};

bool hs_finish_cells(const hs_finisher *finisher, const hs_state *state, void *const *columns)
{
    void *second = finisher->sizes[1] ? columns[1] : NULL;
    return hs_heed_remarks(finisher, loops[finisher->kind](finisher, *state, columns[0], second));
}

bool hs_heed_remarks(const hs_finisher *finisher, uint64_t remarks)
{
    if (remarks & HS_CELL_OVERFLOWS)
        return hs_fail("the sum %s passes 64 bits; sum(float64(...)) gives it rounded",
                       finisher->name);
    if (remarks & HS_CELL_HOLDS_FILL && !finisher->sizes[1])
        return hs_fail("%s holds the value that marks its empty cells, and is too large to choose "
                       "another: raise --memory, or take float64() of its values",
                       finisher->name);
    return true;
}
