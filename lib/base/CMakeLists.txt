h5sift_room(base SOURCES error.c map.c memory.c system.c team.c text.c time_units.c USES Threads::Threads m)
