/* The switch "interruptible", with which SIGINT cancels a call. An interpreter runs its own signal
 * handlers only between calls, and so could not call h5sift_cancel in time. */
#ifndef HS_API_STATE_INTERRUPT_H
#define HS_API_STATE_INTERRUPT_H

#include "api/state/state.h"

/* Call this as a run or write begins. It does nothing unless the switch is set, this is the main
 * thread, and the process has a handler for SIGINT. That handler still gets the signal. */
void hs_watch_for_interrupt(h5sift_query *query);
/* Ends such a call, and puts the process's handler back. */
h5sift_status hs_end_cancellable_call(h5sift_query *query, bool ok);

#endif
