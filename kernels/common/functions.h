/* Elementary functions, with the same bits on every device and instruction set:
 *
 *     hs_exp hs_log hs_log2 hs_log10 hs_sin hs_cos hs_tan hs_asin hs_acos hs_atan
 *     hs_pow hs_atan2 hs_hypot
 *
 * and each with a suffix f for float32. They use only operations that IEEE 754 rounds exactly, and
 * no fused ones. Each is within 2 ulp for every argument, and has C99's special cases.
 *
 * None branches, so loops over them vectorise, except that sin, cos and tan take a slow way where
 * hs_angle_is_far(x). Elsewhere hs_sin_near and its like give the same bits without the test. */
#ifndef HS_COMMON_FUNCTIONS_H
#define HS_COMMON_FUNCTIONS_H

#include "common/functions/angles.h"

/* What is alike in both precisions is written once. HS_EITHER picks the float64 or float32 form. */
#define HS_REAL HS_EITHER(double, float)
#define HS_REAL_BITS HS_EITHER(uint64_t, uint32_t)
#define HS_F(name) HS_EITHER(name, name##f)

#define HS_EITHER(wide, narrow) wide
#include "common/functions/either.h"
#undef HS_EITHER
#define HS_EITHER(wide, narrow) narrow
#include "common/functions/either.h"
#undef HS_EITHER

#include "common/functions/power.h"

#endif
