# These lists are separate from CMakeLists.txt because tests/emulation builds them for the host.
set(cuda_host_sources
  executor.c runtime.c decode/decode.c
  device/error.c device/index_map.c device/pool.c device/sink_states.c device/sink_traits.c
  interpret/arguments.c interpret/device_program.c interpret/launch.c interpret/program.c
  interpret/workspace.c
  generate/batch.c generate/block.c generate/finishers.c generate/grid.c generate/kernels.c
  generate/launch.c generate/layout.c generate/lookup.c generate/needs.c generate/operations.c generate/plan.c
  generate/source.c generate/print/declarations.c generate/print/printer.c generate/print/row.c)
set(cuda_kernel_sources
  quantiles/select.cu state.cu
  decode/copy_strided.cu decode/filters.cu decode/inflate.cu decode/lz4.cu
  interpret/evaluate.cu interpret/gather.cu generate/partials.cu)
