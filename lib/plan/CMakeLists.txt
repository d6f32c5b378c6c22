h5sift_module(plan
  SOURCES
    bands.c box.c chunk_count.c crossing.c cuts.c decoding.c fetch.c schedule.c shares.c spanning.c
    strips.c tiling.c windows.c
    skip/conditions.c skip/granules.c skip/late_reads.c skip/pruning.c skip/relax.c
  USES hs_data)
