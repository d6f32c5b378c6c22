/* Reads CF time units as UDUNITS and cftime write them. */
#include "base/time_units.h"

#include <strings.h>

#include "base/memory.h"

#define SECOND INT64_C(1000000000)
#define DAY (86400 * SECOND)

enum { LAST_YEAR = 99999 };

static const struct {
    const char *words; /* each may also end in "s" */
    int64_t nanoseconds;
    int only_in; /* the calendar in which its length is fixed, or HS_NONE for any */
} periods[] = {
    {"nanosecond nanosec nsec ns", 1, HS_NONE},
    {"microsecond microsec usec us", 1000, HS_NONE},
    {"millisecond millisec msec ms", 1000000, HS_NONE},
    {"second sec s", SECOND, HS_NONE},
    {"minute min", 60 * SECOND, HS_NONE},
    {"hour hr h", 3600 * SECOND, HS_NONE},
    {"day d", DAY, HS_NONE},
    {"week", 7 * DAY, HS_NONE},
    {"common_year", 365 * DAY, HS_NONE},
    {"month", 30 * DAY, HS_CALENDAR_360_DAY},
    {"year yr", 360 * DAY, HS_CALENDAR_360_DAY},
    {"year yr", 365 * DAY, HS_CALENDAR_365_DAY},
};

static const char *const calendar_words[] = {
    [HS_CALENDAR_STANDARD] = "standard gregorian",
    [HS_CALENDAR_GREGORIAN] = "proleptic_gregorian",
    [HS_CALENDAR_JULIAN] = "julian",
    [HS_CALENDAR_365_DAY] = "noleap no_leap 365_day",
    [HS_CALENDAR_366_DAY] = "all_leap 366_day",
    [HS_CALENDAR_360_DAY] = "360_day",
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

/* Whether the first word of `text` is one of `words`, or its plural. */
static bool starts_with_one_of(const char *text, const char *words)
{
    size_t length = strcspn(text, " \t\n");
    for (const char *word = words; *word; word = skip_spaces(word + strcspn(word, " "))) {
        size_t stem = strcspn(word, " ");
        bool plural = length == stem + 1 && stem > 1 && (text[stem] | 0x20) == 's';
        if ((length == stem || plural) && strncasecmp(text, word, stem) == 0)
            return true;
    }
    return false;
}

static const char *next_word(const char *text)
{
    return skip_spaces(text + strcspn(text, " \t\n"));
}

bool hs_units_are_time(const char *units)
{
    return units && starts_with_one_of(next_word(skip_spaces(units)), "since");
}

static bool take(const char **at, const char *one_of)
{
    bool found = **at && strchr(one_of, **at);
    *at += found;
    return found;
}

/* Takes up to `most` digits, and says how many there were. */
static int take_digits(const char **at, int most, int32_t *number)
{
    int count = 0;
    for (; count < most && **at >= '0' && **at <= '9'; count++)
        *number = (count ? *number * 10 : 0) + (*(*at)++ - '0');
    return count;
}

static bool day_number(hs_date date, hs_calendar calendar, int64_t *day)
{
    hs_calendar rule = calendar;
    if (calendar == HS_CALENDAR_STANDARD) {
        bool reformed = (int64_t)date.year * 10000 + date.month * 100 + date.day >= 15821015;
        rule = reformed ? HS_CALENDAR_GREGORIAN : HS_CALENDAR_JULIAN;
    }
    int32_t year = date.year + (rule == HS_CALENDAR_JULIAN && date.year < 0);
    int32_t start = hs_year_start(year, rule);
    *day = start + hs_month_start(date.month, hs_year_start(year + 1, rule) - start) + date.day - 1;
    hs_date back = hs_date_of(*day, calendar);
    return back.month == date.month && back.day == date.day;
}

static bool take_date(const char **at, hs_calendar calendar, int64_t *day)
{
    hs_date date = {.month = 1, .day = 1};
    bool negative = take(at, "-");
    int digits = take_digits(at, 8, &date.year);
    if (digits == 8) {
        date = (hs_date){date.year / 10000, date.year / 100 % 100, date.year % 100, 0};
    } else if (take(at, "-/")) {
        if (!take_digits(at, 2, &date.month) || (take(at, "-/") && !take_digits(at, 2, &date.day)))
            return false;
    }
    if (!digits || date.year > LAST_YEAR)
        return false;
    date.year = negative ? -date.year : date.year;
    return day_number(date, calendar, day);
}

static bool take_clock(const char **at, int64_t *microseconds)
{
    int32_t hour = 0;
    int32_t minute = 0;
    int32_t second = 0;
    int32_t fraction = 0;
    take_digits(at, 2, &hour);
    take(at, ":");
    take_digits(at, 2, &minute);
    take(at, ":");
    take_digits(at, 2, &second);
    if (take(at, ".")) {
        for (int digits = take_digits(at, 6, &fraction); digits < 6; digits++)
            fraction *= 10;
        *at += strspn(*at, "0123456789");
    }
    *microseconds = ((hour * 60 + minute) * 60 + second) * INT64_C(1000000) + fraction;
    return hour <= 24 && minute < 60 && second <= 60;
}

static bool take_zone(const char **at, int64_t *microseconds)
{
    if (strncasecmp(*at, "UTC", 3) == 0 || strncasecmp(*at, "GMT", 3) == 0)
        *at += 3;
    take(at, "Zz");
    *at = skip_spaces(*at);
    bool west = **at == '-';
    take(at, "+-");
    bool sound = take_clock(at, microseconds);
    *microseconds = west ? -*microseconds : *microseconds;
    return sound;
}

static bool parse_origin(const char *at, hs_time_units *parsed)
{
    int64_t day = 0;
    int64_t clock = 0;
    int64_t zone = 0;
    if (!take_date(&at, parsed->calendar, &day))
        return false;
    take(&at, "Tt_");
    at = skip_spaces(at);
    if (!take_clock(&at, &clock))
        return false;
    at = skip_spaces(at);
    if (!take_zone(&at, &zone))
        return false;
    parsed->origin = day * HS_MICROSECONDS_A_DAY + clock - zone;
    return !*skip_spaces(at);
}

static bool parse_calendar(const char *name, hs_calendar *calendar)
{
    name = name && *skip_spaces(name) ? skip_spaces(name) : "standard";
    for (int k = 0; k < HS_COUNT_OF(calendar_words); k++) {
        *calendar = (hs_calendar)k;
        if (starts_with_one_of(name, calendar_words[k]))
            return true;
    }
    return hs_mistake("\"%.80s\" is not a CF calendar that has dates", name);
}

bool hs_time_units_parse(const char *units, const char *calendar, hs_time_units *parsed)
{
    *parsed = (hs_time_units){0};
    if (!hs_units_are_time(units))
        return hs_mistake("the units \"%.80s\" are not like \"days since 2001-01-01\"",
                          units ? units : "");
    if (!parse_calendar(calendar, &parsed->calendar))
        return false;
    units = skip_spaces(units);
    for (int k = 0; k < HS_COUNT_OF(periods); k++) {
        bool fixed = periods[k].only_in == HS_NONE || periods[k].only_in == (int)parsed->calendar;
        if (fixed && starts_with_one_of(units, periods[k].words))
            parsed->nanoseconds = periods[k].nanoseconds;
    }
    if (!parsed->nanoseconds)
        return hs_mistake("the units \"%.80s\" do not count a period of fixed length", units);
    if (!parse_origin(next_word(next_word(units)), parsed))
        return hs_mistake("the units \"%.80s\" do not end in a date of their calendar", units);
    return true;
}
