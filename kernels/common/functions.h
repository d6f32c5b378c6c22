/* Elementary functions, with the same bits on every device. */
#ifndef HS_COMMON_FUNCTIONS_H
#define HS_COMMON_FUNCTIONS_H

#include <math.h>

#include "common/types.h"

#define hs_exp exp
#define hs_expf expf
#define hs_log log
#define hs_logf logf
#define hs_log10 log10
#define hs_log10f log10f
#define hs_log2 log2
#define hs_log2f log2f
#define hs_sin sin
#define hs_sinf sinf
#define hs_cos cos
#define hs_cosf cosf
#define hs_tan tan
#define hs_tanf tanf
#define hs_asin asin
#define hs_asinf asinf
#define hs_acos acos
#define hs_acosf acosf
#define hs_atan atan
#define hs_atanf atanf
#define hs_pow pow
#define hs_powf powf
#define hs_atan2 atan2
#define hs_atan2f atan2f
#define hs_hypot hypot
#define hs_hypotf hypotf

#endif
