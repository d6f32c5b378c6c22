h5sift_room(plan SOURCES box.c fetch.c schedule.c tiling.c USES hs_base)
