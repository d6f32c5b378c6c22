/* Counts the owners of a block. */
#include "api/state/loan.h"

#include <stdlib.h>
#include <unistd.h>

hs_loan *hs_loan_create(int device)
{
    hs_loan *loan = hs_allocate(1, sizeof *loan);
    if (!loan)
        return NULL;
    atomic_init(&loan->owners, 1);
    loan->device = device;
    loan->process = device == HS_NONE ? 0 : getpid();
    return loan;
}

hs_loan *hs_loan_share(hs_loan *loan)
{
    atomic_fetch_add(&loan->owners, 1);
    return loan;
}

void hs_loan_release(void *loan)
{
    hs_loan *held = loan;
    if (!held || atomic_fetch_sub(&held->owners, 1) > 1)
        return;
    if (held->device == HS_NONE)
        hs_buffer_release(held->block.memory);
    else if (held->process == getpid()) /* A GPU's memory does not survive fork(). */
        hs_gpu_release(&(hs_gpu){.device = held->device}, held->block.memory);
    free(held);
}
