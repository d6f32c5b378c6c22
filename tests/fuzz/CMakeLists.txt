# fuzz_NAME.c defines LLVMFuzzerTestOneInput, and is linked with the modules that follow its name.
# The test fuzz.NAME replays the inputs saved in the folder NAME. With clang and H5SIFT_FUZZ the
# same target is a libFuzzer program: fuzz_NAME NEW_FOLDER tests/fuzz/NAME -max_total_time=60
function(h5sift_fuzzer name)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  set_target_properties(fuzz_${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(H5SIFT_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
  file(GLOB inputs CONFIGURE_DEPENDS ${name}/*)
  if(NOT inputs)
    message(FATAL_ERROR "tests/fuzz/${name} holds no inputs")
  endif()
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${inputs})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
endfunction()

h5sift_fuzzer(codecs hs_input)
h5sift_fuzzer(conventions hs_input)
h5sift_fuzzer(index hs_input)
if(TARGET hs_emulated)
  enable_language(CXX) # to link with
  find_package(ZLIB REQUIRED)
  h5sift_fuzzer(inflate hs_emulated hs_input ZLIB::ZLIB)
  if(H5SIFT_HAS_LZ4)
    h5sift_fuzzer(lz4 hs_emulated hs_input hs_with_lz4 ZLIB::ZLIB)
  endif()
endif()
h5sift_fuzzer(netcdf3 hs_input)
h5sift_fuzzer(statements hs_query)
