h5sift_module(data SOURCES chunk_grid.c decomposition.c time_units.c USES hs_base)
