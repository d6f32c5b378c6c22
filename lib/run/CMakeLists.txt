# Whatever links this also chooses a GPU backend: hs_cuda, or in the tests its emulation.
h5sift_module(run
  SOURCES
    collector.c execution.c handover.c host_path.c input_buffer.c merge.c partial.c sinks.c
    spanning.c stream.c transpose.c worker.c worker_setup.c
    distinct/set.c distinct/tuples.c distinct/unite.c
    gpu/batches.c gpu/decoding_cost.c gpu/device.c gpu/feed.c gpu/path.c gpu/policy.c
    gpu/precompile.c gpu/results.c gpu/switchover.c gpu/uploader.c
    pass/band_reader.c pass/groups.c pass/pass.c pass/staging.c
    skip/evaluator.c skip/forecast.c skip/parts.c skip/probe.c skip/survey.c
  USES hs_query hs_plan hs_input hs_output hs_comm hs_cpu)
target_include_directories(hs_run PUBLIC ${PROJECT_SOURCE_DIR}/lib/include)
