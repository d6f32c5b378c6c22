# Whatever links this also chooses a GPU backend: hs_cuda, or in the tests its emulation.
h5sift_module(run
  SOURCES
    collector.c execution.c feed.c gpu.c gpu_path.c gpu_results.c host_path.c input_buffer.c
    merge.c partial.c policy.c precompile.c spanning.c stream.c transpose.c worker.c worker_setup.c
    handover.c distinct/set.c distinct/tuples.c distinct/unite.c
    pass/band_reader.c pass/groups.c pass/pass.c pass/staging.c
    skip/evaluator.c skip/parts.c skip/probe.c skip/survey.c
  USES hs_query hs_plan hs_input hs_output hs_comm hs_cpu)
target_include_directories(hs_run PUBLIC ${PROJECT_SOURCE_DIR}/lib/include)
