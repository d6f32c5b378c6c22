h5sift_module(cpu
              SOURCES accumulator.c backend.c context.c evaluate.c executor.c
                      loop_choice.c moments.c order_statistics.c prefetch.c program.c reduce.c
                      reduce/bin_runs.c reduce/extremes.c reduce/inputs.c reduce/moments.c
                      reduce/presence.c reduce/rows.c reduce/scatter.c select.c
                      value_counter.c walk.c weighted_quantiles.c
              USES hs_base)

# The loops are built once for each instruction set, and backend.c chooses among them.
function(h5sift_cpu_loops isa)
  add_library(hs_cpu_${isa} OBJECT
              loops/bins.c loops/bundles.c loops/extremes.c loops/finish.c loops/folds.c
              loops/masks.c loops/moments.c loops/moves.c loops/operations.c loops/order.c
              loops/sums.c)
  target_include_directories(hs_cpu_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/kernels
                             ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(hs_cpu_${isa} PRIVATE HS_ISA=${isa})
  # Distributions build with -O2, at which gcc vectorises little.
  target_compile_options(hs_cpu_${isa} PRIVATE ${ARGN} $<$<NOT:$<CONFIG:Debug>>:-O3>)
  if(H5SIFT_SANITIZE)
    target_compile_options(hs_cpu_${isa} PRIVATE -O1) # checked loops do not vectorise anyway
  endif()
  target_sources(hs_cpu PRIVATE $<TARGET_OBJECTS:hs_cpu_${isa}>)
endfunction()

# This enables one pragma, and links no OpenMP runtime.
set_source_files_properties(loops/finish.c PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

h5sift_cpu_loops(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  h5sift_cpu_loops(avx2 ${avx2})
  h5sift_cpu_loops(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                   -mprefer-vector-width=512)
  target_compile_definitions(hs_cpu PRIVATE HS_X86_LOOPS)
endif()
