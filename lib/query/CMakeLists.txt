h5sift_module(query
  SOURCES
    job.c language.c
    bind/bind.c bind/functions.c bind/index.c bind/lists.c bind/operators.c bind/sets.c
    bind/subscripts.c bind/values.c
    bind/names.c
    bind/align/alignment.c bind/align/broadcast.c bind/align/files.c bind/align/grids.c
    bind/lookups/indices.c bind/lookups/spilled.c
    bind/lookups/lookup.c bind/lookups/pieces.c bind/lookups/rows.c bind/lookups/segments.c
    bind/lookups/tables.c bind/lookups/take.c
    bind/axes/bare.c bind/axes/calls.c bind/axes/coordinates.c bind/axes/naming.c bind/axes/neighbours.c
    bind/axes/ranges.c bind/axes/running.c bind/axes/search.c bind/axes/stacks.c
    bind/terms/arrays.c bind/terms/basic.c bind/terms/frame.c bind/terms/literals.c
    bind/terms/auxiliaries.c bind/terms/position.c bind/terms/remap.c
    bind/time/dates.c bind/time/time_sums.c bind/time/written_dates.c
    ir/cf_decoding.c ir/graph.c ir/guards.c ir/memo.c ir/range.c ir/sinks.c ir/state.c ir/submit.c
    ir/tables.c ir/warnings.c
    lower/attributes.c lower/emit.c lower/exports.c lower/finish.c lower/hoist.c lower/quantile.c
    lower/expression.c lower/reduce.c lower/reduction.c lower/select.c lower/sharing.c lower/spill.c
    lower/copies.c lower/divide.c lower/statistics.c
    lower/quantiles/fractions.c lower/quantiles/narrowing.c
    lower/quantiles/one_pass.c lower/quantiles/results.c lower/quantiles/search.c
    lower/quantiles/slab.c lower/quantiles/spanning.c lower/quantiles/steps.c
    lower/quantiles/values.c
    lower/bins/rows.c
    lower/bins/arrange.c lower/bins/batches.c lower/bins/edges.c lower/bins/forms.c
    lower/bins/key_index.c lower/bins/key_list.c lower/bins/periods.c lower/bins/unique.c
    bind/parts.c bind/time/periods.c parse/parts.c
    lower/export/cell_methods.c lower/export/coordinates.c lower/export/names.c
    lower/export/parts.c
    parse/lex.c parse/parse.c parse/parse_expression.c parse/parser.c parse/script.c parse/source.c
    parse/assignments.c parse/hints.c parse/syntax.c parse/vocabulary.c
  USES hs_data hs_cpu)
