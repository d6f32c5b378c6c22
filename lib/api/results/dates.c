/* The dates that the values of a CF time stand for. */
#include "data/time_units.h"
#include "h5sift.h"

bool h5sift_date_of(const h5sift_result *result, double value, h5sift_date *date)
{
    hs_time_units units;
    if (!result || !date || !hs_units_are_time(result->units) ||
        !hs_time_units_parse(result->units, result->calendar, &units))
        return false;
    int64_t time = 0;
    if (!hs_instant_of(&units, value, &time))
        return false;
    int64_t of_day = (time % HS_MICROSECONDS_A_DAY + HS_MICROSECONDS_A_DAY) % HS_MICROSECONDS_A_DAY;
    hs_date day = hs_date_of((time - of_day) / HS_MICROSECONDS_A_DAY, units.calendar);
    *date = (h5sift_date){day.year, day.month, day.day, (double)of_day / 1e6};
    return true;
}
