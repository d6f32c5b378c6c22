/* Keeps the statements of a job, and collects the datasets and attributes that they name. */
#include "query/parse/script.h"

#include <stdlib.h>

#include "base/text.h"
#include "query/parse/limits.h"
#include "query/parse/parse.h"
#include "query/parse/source.h"
#include "query/parse/syntax.h"

hs_script *hs_script_create_with(const hs_vocabulary *vocabulary)
{
    hs_script *script = hs_allocate(1, sizeof *script);
    if (script)
        script->vocabulary = vocabulary;
    return script;
}

void hs_script_destroy(hs_script *script)
{
    if (script)
        hs_arena_free(&script->arena);
    free(script);
}

/* Enters a dataset (kind '/'), an attribute (kind '@') or a result's column (kind '.') in the set
 * of those mentioned, and sets *is_new if it was not there before. */
static bool mark_mentioned(hs_script *script, char kind, const char *file, const char *name,
                           bool *is_new)
{
    char key[2 * HS_MAX_PATH_BYTES + 3];
    key[0] = kind;
    const char *end = stpcpy(stpcpy(key + 1, file ? file : "") + 1, name);
    hs_entry *entry = hs_map_enter(&script->arena, &script->mentioned, key, (size_t)(end - key));
    if (!entry)
        return false;
    *is_new = entry->number == HS_NONE;
    entry->number = 0;
    return true;
}

static bool mention_path(hs_script *script, const hs_reference *reference)
{
    hs_reference dataset = {.file = reference->file, .path = reference->path};
    bool is_new = false;
    return mark_mentioned(script, '/', dataset.file, dataset.path, &is_new) &&
           (!is_new || HS_APPEND(&script->arena, &script->references, dataset));
}

static bool mention_result(hs_script *script, const char *name)
{
    bool is_new = false;
    return mark_mentioned(script, '=', NULL, name, &is_new) &&
           (!is_new || HS_APPEND(&script->arena, &script->results, name));
}

static bool record_mention(hs_script *script, const hs_name *name)
{
    const hs_reference *reference = &name->reference;
    bool is_new = false;
    if (name->definition != HS_NONE && script->statements.items[name->definition]->unwritten)
        return true;
    script->has_stacks |= reference->stacked;
    if (!mention_path(script, reference) ||
        (name->definition != HS_NONE && !mention_result(script, reference->path)))
        return false;
    /* Only the files can tell whether a dot follows a table or a group. */
    int links = name->definition == HS_NONE ? hs_possible_links(reference) : 0;
    const hs_reference *inner = reference;
    for (int k = 0; k < links; k++)
        if (!(inner = hs_join_members(&script->arena, inner, 1, '/')) ||
            !mention_path(script, inner))
            return false;
    /* If the dots are part of a dataset's own name, the error can say so. */
    if (links > 0 && (!(inner = hs_join_members(&script->arena, reference, links, '.')) ||
                      !mention_path(script, inner)))
        return false;
    return !reference->attribute ||
           (mark_mentioned(script, '@', NULL, reference->attribute, &is_new) &&
            (!is_new || HS_APPEND(&script->arena, &script->attributes, reference->attribute)));
}

static bool add_source(hs_script *script, const char *text, size_t bytes, const char *origin)
{
    if (script->text_bytes + (int64_t)bytes > HS_MAX_TEXT_BYTES)
        return hs_mistake("the statements are longer than the limit of %d MiB; a long list of "
                          "values is best kept in a file, for `in read(...)`",
                          HS_MAX_TEXT_BYTES >> 20);
    hs_source_text *source = HS_NEW(&script->arena, hs_source_text, 1);
    if (!source || !(source->text = hs_arena_copy(&script->arena, text, bytes + 1)) ||
        (origin && !(source->origin = hs_arena_format(&script->arena, "%s", origin))))
        return false;
    script->names.count = 0;
    if (!hs_parse(script, source))
        return false;
    for (int32_t k = 0; k < script->names.count; k++)
        if (!record_mention(script, script->names.items[k]))
            return false;
    script->text_bytes += (int64_t)bytes;
    return true;
}

/* Removes a text's assignments, and all but the first `kept` statements, after it has failed to
 * parse. */
static void forget_statements(hs_script *script, int32_t kept)
{
    while (script->assigned.count > 0)
        script->statements.items[script->assigned.items[--script->assigned.count]]
            ->assignments.count--;
    while (script->statements.count > kept) {
        const char *name = script->statements.items[--script->statements.count]->name;
        hs_map_find(&script->definitions, name, strlen(name))->number = HS_NONE;
    }
}

bool hs_script_add(hs_script *script, const char *text, size_t bytes, const char *origin)
{
    /* A text of this size is over the limit even as UTF-32, so add_source can refuse it without the
     * cost of converting it. */
    if (bytes > (size_t)4 * HS_MAX_TEXT_BYTES + 4)
        return add_source(script, text, bytes, origin);
    size_t length = 0;
    char *converted = hs_text_to_utf8(text, bytes, &length);
    if (!converted)
        return hs_fail_within("%s", origin ? origin : "the statements");
    int32_t before = script->statements.count;
    script->assigned.count = 0;
    bool added = add_source(script, converted, length, origin);
    free(converted);
    if (!added)
        forget_statements(script, before);
    return added;
}

bool hs_script_has_results(const hs_script *script)
{
    for (int32_t k = 0; k < script->statements.count; k++)
        if (!script->statements.items[k]->unwritten)
            return true;
    return false;
}

const hs_mentions *hs_script_mentions(hs_script *script)
{
    script->mentions = (hs_mentions){.references = script->references.items,
                                     .reference_count = script->references.count,
                                     .attributes = script->attributes.items,
                                     .attribute_count = script->attributes.count,
                                     .results = script->results.items,
                                     .result_count = script->results.count,
                                     .stacks = script->has_stacks};
    for (int32_t k = 0; k < script->statements.count; k++) {
        const hs_statement *statement = script->statements.items[k];
        for (int32_t column = 0; column < statement->columns.count; column++)
            if (statement->columns.items[column].value->kind == HS_SYNTAX_EVERYTHING)
                script->mentions.everything = true;
    }
    return &script->mentions;
}
