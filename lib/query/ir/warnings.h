/* Warnings: the job is valid and runs, but it is probably not what its author meant. */
#ifndef HS_QUERY_IR_WARNINGS_H
#define HS_QUERY_IR_WARNINGS_H

#include "query/ir/state.h"
#include "query/parse/source.h"

/* Adds a warning about the text at `span`. It is one line, and names the remedy. A statement may be
 * planned several times, so a warning that the job already has is dropped. Returns false only if
 * memory ran out. */
bool hs_warn_at(hs_job *job, hs_span span, const char *format, ...) HS_PRINTF(3);
/* The same for a warning about the inputs, which no place in the statements causes. */
bool hs_warn(hs_job *job, const char *format, ...) HS_PRINTF(2);

/* An array may warn that its files overlap, which does not matter to a statement that keeps the
 * files apart. The first of these notes such a warning, which may be NULL, for the current
 * statement. The second gives them once it is planned, with those of the `let`s that it names. */
bool hs_note_input_warning(hs_job *job, const char *warning);
bool hs_warn_of_inputs(hs_job *job, hs_statement_state *state);

/* Warns of each statement that was probably meant as a clause of the one before it. */
bool hs_warn_of_lost_clauses(hs_job *job);

/* Warns that an input is decoded repeatedly, for lack of space for a decoded copy. */
bool hs_warn_of_scratch(hs_job *job, const hs_storage_layout *layout);

#endif
