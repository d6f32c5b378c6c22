h5sift_room(cuda SOURCES absent.c USES hs_base)
