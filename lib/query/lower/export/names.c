/* Keeps the names that are taken in the job's memo. */
#include "query/lower/export/names.h"

#include "query/ir/memo.h"
#include "query/parse/syntax.h"

const char *hs_link_name(hs_job *job, const char *name)
{
    char *link = hs_arena_format(&job->arena, "%s", *name && strcmp(name, ".") != 0 ? name : "_");
    for (char *slash = link; slash && (slash = strchr(slash, '/'));)
        *slash = '_';
    return link;
}

bool hs_is_result_path(hs_job *job, const char *path)
{
    int32_t statement = hs_script_find(job->script, path);
    if (statement != HS_NONE)
        return !job->script->statements.items[statement]->unwritten;
    return strstr(path, "_edges_") || strstr(path, "_keys_") || strstr(path, "_sumw2");
}

const char *hs_claim_name(hs_job *job, const char *name)
{
    hs_entry *base =
        name ? hs_memo_entry(job, (hs_memo_key){HS_MEMO_DIMENSION_NAME, .text = name}) : NULL;
    if (base && base->number == HS_NONE) {
        base->number = 1;
        if (!hs_is_result_path(job, name))
            return name;
    }
    while (base) {
        const char *numbered = hs_arena_format(&job->arena, "%s_%d", name, ++base->number);
        hs_entry *entry =
            numbered ? hs_memo_entry(job, (hs_memo_key){HS_MEMO_DIMENSION_NAME, .text = numbered})
                     : NULL;
        if (!entry)
            break;
        if (entry->number == HS_NONE && hs_script_find(job->script, numbered) == HS_NONE) {
            entry->number = 1;
            return numbered;
        }
    }
    return NULL;
}
