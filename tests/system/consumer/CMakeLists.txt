# Someone else's project, which uses an installed h5sift or fetches its source.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(H5SIFT_URL)
  include(FetchContent)
  FetchContent_Declare(h5sift GIT_REPOSITORY ${H5SIFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(h5sift)
else()
  find_package(h5sift 0.1 REQUIRED)
endif()

add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE h5sift::h5sift)

if(TARGET h5sift::fortran)
  enable_language(Fortran)
  add_executable(fortran-consumer consumer.f90)
  target_link_libraries(fortran-consumer PRIVATE h5sift::fortran)
  add_dependencies(consumer fortran-consumer)
endif()
