/* h5sift_set, which parses an option's text into the query's settings. A new option is a field
 * of hs_settings and a row in the table below. */
#include <ctype.h>
#include <strings.h>

#include "api/state/call.h"
#include "base/spelling.h"
#include "base/text.h"

enum { MAX_THREADS = 4096 };
#define LEAST_MEMORY HS_MIB

typedef enum {
    OPTION_TEXT,
    OPTION_SWITCH,
    OPTION_DEVICE,
    OPTION_BUFFERS,
    OPTION_THREADS,
    OPTION_SIZE
} option_kind;

static const struct {
    const char *name;
    option_kind kind;
    size_t offset;
} options[] = {
    {"device", OPTION_DEVICE, offsetof(hs_settings, device)},
    {"mpi-buffers", OPTION_BUFFERS, offsetof(hs_settings, mpi_buffers)},
    {"threads", OPTION_THREADS, offsetof(hs_settings, threads)},
    {"memory", OPTION_SIZE, offsetof(hs_settings, memory)},
    {"scratch", OPTION_TEXT, offsetof(hs_settings, scratch)},
    {"group", OPTION_TEXT, offsetof(hs_settings, group)},
    {"output", OPTION_TEXT, offsetof(hs_settings, output)},
    {"command", OPTION_TEXT, offsetof(hs_settings, command)},
    {"skip-absent", OPTION_SWITCH, offsetof(hs_settings, skip_absent)},
    {"standalone", OPTION_SWITCH, offsetof(hs_settings, standalone)},
    {"exact", OPTION_SWITCH, offsetof(hs_settings, exact)},
    {"compress", OPTION_SWITCH, offsetof(hs_settings, compress)},
    {"interruptible", OPTION_SWITCH, offsetof(hs_settings, interruptible)},
    {"on-demand", OPTION_SWITCH, offsetof(hs_settings, on_demand)},
    {"overwrite", OPTION_SWITCH, offsetof(hs_settings, overwrite)},
};

/* Parses digits with an optional decimal point, and moves *text past them. Returns -1 if there
 * are none. strtod would depend on the caller's locale. */
static double take_number(const char **text)
{
    double number = 0;
    double divisor = 0;
    bool digits = false;
    for (; isdigit((unsigned char)**text) || (**text == '.' && divisor == 0); ++*text) {
        digits |= **text != '.';
        number = **text == '.' ? number : 10 * number + (**text - '0');
        divisor = **text == '.' ? 1 : 10 * divisor;
    }
    return digits ? number / fmax(divisor, 1) : -1;
}

static bool parse_size(const char *text, int64_t *size)
{
    static const char prefixes[] = "KMGTkmgt";
    const char *rest = text;
    double bytes = take_number(&rest);
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, *rest) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)((prefix - prefixes) % 4 + 1));
        rest += rest[1] == 'i' || rest[1] == 'I' ? 2 : 1;
    }
    if (!(bytes >= 0 && bytes < 0x1p60) || (*rest && strcasecmp(rest, "b") != 0))
        return hs_mistake("--memory takes a size such as 512M or 8G, not '%s'", text);
    if (bytes < LEAST_MEMORY)
        return hs_mistake("--memory %s is too little%s: the least is 1M, and 256M is comfortable",
                          text, prefix ? "" : ", since a bare number counts bytes");
    *size = (int64_t)bytes;
    return true;
}

static bool parse_threads(const char *text, int *threads)
{
    const char *rest = text;
    double number = take_number(&rest);
    if (*rest || !(number >= 1 && number <= MAX_THREADS) || number != floor(number))
        return hs_mistake("--threads takes a whole number from 1 to %d, not '%s'", MAX_THREADS,
                          text);
    *threads = (int)number;
    return true;
}

/* The position of `text` among an option's three values, or HS_NONE. */
static int parse_choice(const char *name, const char *text, const char *const choices[3])
{
    for (int k = 0; k < 3; k++)
        if (strcasecmp(text, choices[k]) == 0)
            return k;
    hs_mistake("--%s takes %s, %s or %s, not '%s'", name, choices[0], choices[1], choices[2], text);
    return HS_NONE;
}

static bool parse_device(const char *text, hs_device_choice *device)
{
    static const char *const names[] = {
        [HS_DEVICE_AUTO] = "auto", [HS_DEVICE_CPU] = "cpu", [HS_DEVICE_GPU] = "gpu"};
    int choice = parse_choice("device", text, names);
    if (choice != HS_NONE)
        *device = (hs_device_choice)choice;
    return choice != HS_NONE;
}

static bool parse_buffers(const char *text, hs_buffer_choice *buffers)
{
    static const char *const names[] = {
        [HS_BUFFERS_AUTO] = "auto", [HS_BUFFERS_HOST] = "host", [HS_BUFFERS_DEVICE] = "device"};
    int choice = parse_choice("mpi-buffers", text, names);
    if (choice != HS_NONE)
        *buffers = (hs_buffer_choice)choice;
    return choice != HS_NONE;
}

static bool parse_switch(const char *name, const char *text, bool *on)
{
    if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
        return hs_mistake("%s takes true or false, not '%s'", name, text);
    *on = strcasecmp(text, "true") == 0;
    return true;
}

static bool keep_text(h5sift_query *query, const char *name, const char *text, const char **kept)
{
    if (!*text)
        return hs_mistake("the value of --%s is empty", name);
    const char *copy = hs_arena_format(&query->arena, "%s", text);
    *kept = copy ? copy : *kept;
    return copy;
}

static bool set_option(h5sift_query *query, const char *name, const char *value)
{
    if (!name || !value)
        return hs_mistake("an option's name or value is NULL");
    hs_nearest nearest = {.wanted = name};
    for (int k = 0; k < HS_COUNT_OF(options); k++) {
        hs_nearest_offer(&nearest, options[k].name);
        if (strcmp(name, options[k].name) != 0)
            continue;
        void *field = (char *)&query->settings + options[k].offset;
        query->changed = true;
        switch (options[k].kind) {
        case OPTION_TEXT:
            return keep_text(query, name, value, field);
        case OPTION_SWITCH:
            return parse_switch(name, value, field);
        case OPTION_DEVICE:
            return parse_device(value, field);
        case OPTION_BUFFERS:
            return parse_buffers(value, field);
        case OPTION_THREADS:
            return parse_threads(value, field);
        case OPTION_SIZE:
            return parse_size(value, field);
        }
    }
    if (nearest.best)
        return hs_mistake("there is no option '%s'; did you mean '%s'?", name, nearest.best);
    return hs_mistake("there is no option '%s'", name);
}

h5sift_status h5sift_set(h5sift_query *query, const char *option, const char *value)
{
    return hs_is_usable(query) ? hs_end_call(query, set_option(query, option, value))
                               : H5SIFT_MISTAKE;
}
