/* Takes the place of common/functions.h in a kernel that calls none of those functions. Parsing
 * them is a tenth of its compilation. */
#ifndef HS_COMMON_FUNCTIONS_H
#define HS_COMMON_FUNCTIONS_H

#include "common/arithmetic.h"

/* common/bins.h names this, in a function that such a kernel does not call either. */
double hs_log2(double x);

#endif
