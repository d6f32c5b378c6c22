h5sift_module(base
  SOURCES
    clock.c error.c map.c memory.c spelling.c system.c text.c thread_pool.c utf8.c
  USES Threads::Threads m)
