/* Splits a name into a statement's name and the suffix of a part. */
#include "query/parse/parts.h"

#include <stdlib.h>

#include "query/parse/limits.h"

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);
    if (length < strlen(suffix) || strcmp(text + length - strlen(suffix), suffix) != 0)
        return false;
    text[length - strlen(suffix)] = '\0';
    return true;
}

hs_part_name hs_parse_part_name(const hs_script *script, const hs_name *name)
{
    hs_part_name part = {.statement = HS_NONE};
    char text[HS_MAX_NAME_BYTES + sizeof "_edges_00"];
    size_t length = strlen(name->reference.path);
    if (!name->bare || name->definition != HS_NONE || length >= sizeof text)
        return part;
    memcpy(text, name->reference.path, length + 1);
    char *last = strrchr(text, '_');
    size_t digits = last ? strspn(last + 1, "0123456789") : 0;
    if (cut_suffix(text, "_sumw2")) {
        part.kind = HS_PART_SUMW2;
    } else if ((digits == 1 || digits == 2) && !last[1 + digits]) {
        part.number = (int)strtol(last + 1, NULL, 10);
        *last = '\0';
        part.kind = cut_suffix(text, "_keys") ? HS_PART_KEYS : HS_PART_EDGES;
        if (part.kind == HS_PART_EDGES && !cut_suffix(text, "_edges"))
            return part;
    } else {
        return part;
    }
    int32_t statement = hs_script_find(script, text);
    if (statement != HS_NONE && script->statements.items[statement]->statistic)
        part.statement = statement;
    return part;
}
