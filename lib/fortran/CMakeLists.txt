# The module needs Fortran 2018's descriptors of arrays, and their header for C.
if(NOT H5SIFT_FORTRAN OR NOT CMAKE_Fortran_COMPILER_LOADED)
  return()
endif()
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 12)
  message(STATUS "h5sift: building without the Fortran module, which needs gfortran 12")
  return()
endif()
include(CheckSourceCompiles)
check_source_compiles(Fortran [[
subroutine probe(text, array)
  character(*), intent(in) :: text
  type(*), target, intent(in) :: array(..)
  if (rank(array) > 0) error stop text
end
end]] H5SIFT_FORTRAN_2018 SRC_EXT f90)
get_filename_component(compiler_prefix ${CMAKE_Fortran_COMPILER}/../.. ABSOLUTE)
find_file(H5SIFT_FORTRAN_BINDING ISO_Fortran_binding.h NO_DEFAULT_PATH
          PATHS ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES} ${compiler_prefix}
          PATH_SUFFIXES include include/flang opt/compiler/include
          DOC "The Fortran compiler's ISO_Fortran_binding.h")
if(NOT H5SIFT_FORTRAN_2018 OR NOT H5SIFT_FORTRAN_BINDING)
  message(STATUS "h5sift: building without the Fortran module, which needs Fortran 2018")
  return()
endif()

# It is static, so that only Fortran programs need a Fortran compiler's run-time library.
add_library(h5sift_fortran STATIC c_api.f90 calls.f90 descriptor.c h5sift.f90 results.f90 state.f90)
add_library(h5sift::fortran ALIAS h5sift_fortran)
set(types bool int8 int16 int32 int64 float32 float64)
set(declarations "logical(c_bool)" "integer(c_int8_t)" "integer(c_int16_t)" "integer(c_int32_t)"
    "integer(c_int64_t)" "real(c_float)" "real(c_double)")
foreach(type declaration IN ZIP_LISTS types declarations)
  configure_file(typed.f90.in ${type}.f90 @ONLY)
  target_sources(h5sift_fortran PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${type}.f90)
endforeach()
set_source_files_properties(descriptor.c PROPERTIES
                            COMPILE_DEFINITIONS HS_FORTRAN_BINDING="${H5SIFT_FORTRAN_BINDING}")
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set_target_properties(h5sift_fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(h5sift_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
target_link_libraries(h5sift_fortran PUBLIC h5sift)
