/* Lets a job of one pass run again when its arrays have changed in length.
 *
 * Once an array's length has changed, the job is compiled as if the array had spare rows at its
 * end. Each run then takes only the rows that exist, as a rank takes only its share of a scan.
 * Whatever the compiler has concluded from the greater length, such as the range of index() or the
 * width of a sum, holds for fewer rows too. Statements that look at where an array ends, as `x[-1]`
 * does, are compiled for each length instead. */
#ifndef HS_API_STEPS_SPARE_ROWS_H
#define HS_API_STEPS_SPARE_ROWS_H

#include "api/state/state.h"

/* Lengthens the arrays whose lengths vary, and sets the outcome's `spare` and the job's options. It
 * does nothing, and returns false, if there are none or the statements rule it out. Collective. */
bool hs_add_spare_rows(h5sift_query *query, hs_job_options *options);
/* Whether the executions of a job's only pass can each leave out rows at the end. */
bool hs_can_skip_spare_rows(const h5sift_query *query);
/* Gives the arrays their true lengths again. */
void hs_remove_spare_rows(h5sift_query *query);
/* Fits the executions to the rows that the arrays have now. Returns false, with no error, if those
 * need another plan. Collective. */
bool hs_fit_to_rows(h5sift_query *query);

#endif
