# The tests build the same sources for the host.
set(cuda_host_sources device.c direct.c form.c image.c lane.c patterns.c program.c round.c)
set(cuda_kernel_sources evaluate.cu filter.cu gather.cu histogram.cu inflate.cu place.cu state.cu
    sum.cu)
