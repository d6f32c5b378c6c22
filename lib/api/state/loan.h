/* A block of results that the query and its callers own together. The last to let go frees it. */
#ifndef HS_API_STATE_LOAN_H
#define HS_API_STATE_LOAN_H

#include "run/handover.h"

typedef struct {
    _Atomic int64_t owners;
    hs_result_block block;
    int device; /* The GPU that holds the block, or HS_NONE. */
    pid_t process;
} hs_loan;

/* Creates a loan with one owner and no block. Returns NULL on failure. */
hs_loan *hs_loan_create(int device);
/* Adds an owner, and returns the loan. */
hs_loan *hs_loan_share(hs_loan *loan);
/* Removes an owner of an hs_loan. Any thread may call it. Accepts NULL. */
void hs_loan_release(void *loan);

#endif
