/* CF time units, such as "days since 2001-01-01 12:00". */
#ifndef HS_BASE_TIME_UNITS_H
#define HS_BASE_TIME_UNITS_H

#include "common/calendar.h"

#define HS_MICROSECONDS_A_DAY INT64_C(86400000000)

typedef struct {
    hs_calendar calendar;
    int64_t nanoseconds; /* a unit */
    int64_t origin;      /* in UTC: microseconds since the start of the calendar's day 0 */
} hs_time_units;

/* Whether these count from a date. They may be NULL. */
bool hs_units_are_time(const char *units);
/* `calendar` is NULL for the standard one. A failure is a mistake that quotes the units. */
bool hs_time_units_parse(const char *units, const char *calendar, hs_time_units *parsed);

#endif
