h5sift_module(plan SOURCES box.c fetch.c schedule.c spanning.c tiling.c USES hs_base)
