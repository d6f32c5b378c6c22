/* Dates from day numbers, in every CF calendar. */
#ifndef HS_COMMON_CALENDAR_H
#define HS_COMMON_CALENDAR_H

#include "common/arithmetic.h"

/* Rows of the opcode table: `a` is a day number and `b` a calendar. */
#define HS_CALENDAR_OPS(X)

#endif
