/* Has the CPU's backend finish cells, and turns remarks into messages. */
#include "query/lower/finish.h"

#include "backend.h"
#include "base/error.h"

bool hs_finish_cells(const hs_finisher *finisher, const hs_state *state, void *const *columns)
{
    uint64_t remarks = 0;
    return hs_cpu_backend()->finish(NULL, finisher, state, columns, &remarks) &&
           hs_heed_remarks(finisher, remarks);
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
