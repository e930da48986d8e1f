# The C++ tests. Those of the whole program are in tests/program, and run under pytest.
find_package(GTest REQUIRED)

nufft_sources(test_sources tests/core tests/math tests/plan tests/kernels tests/transform
  tests/operator tests/solve tests/fields tests/bindings)
if(NUFFT_PROGRAM)
  nufft_sources(job_test_sources tests/io tests/config tests/run tests/check)
  list(APPEND test_sources ${job_test_sources})
endif()
list(FILTER test_sources INCLUDE REGEX "${NUFFT_TEST_FILES}")
nufft_sources(support_sources tests/support)

add_executable(nufft_tests ${test_sources} ${support_sources})
nufft_optimise_lightly(nufft_tests)
nufft_precompile(nufft_tests ${common_headers} random gmock/gmock.h)
# The reference sums take most of the tests' time.
set_source_files_properties(tests/support/data.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(nufft_tests PRIVATE tests)
target_link_libraries(nufft_tests PRIVATE nufft_c_objects
  $<IF:$<BOOL:${NUFFT_PROGRAM}>,nufft_jobs,nufft_internal> GTest::gmock GTest::gtest_main)

enable_testing()
add_test(NAME unit COMMAND nufft_tests)

if(NUFFT_CUDA)
  # The library again, linked to a stand-in for the runtime. The driver and cuFFT are opened by
  # name, so the stand-in takes their names too.
  add_library(nufft_stand_in SHARED tests/several_gpus/stand_in.cpp)
  target_include_directories(nufft_stand_in PUBLIC tests src/include)
  target_include_directories(nufft_stand_in SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(nufft_stand_in PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand_in)
  find_file(cufft_header cufft.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
  file(STRINGS "${cufft_header}" cufft_major REGEX "define CUFFT_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" cufft_major "${cufft_major}")
  add_custom_command(TARGET nufft_stand_in POST_BUILD COMMAND "${CMAKE_COMMAND}" -E create_symlink
    libcuda.so.1 "$<TARGET_FILE_DIR:nufft_stand_in>/libcufft.so.${cufft_major}")

  add_executable(nufft_several_gpus_tests tests/several_gpus/several_gpus_test.cpp)
  nufft_optimise_lightly(nufft_several_gpus_tests)
  target_link_libraries(nufft_several_gpus_tests PRIVATE
    nufft_stand_in nufft_internal GTest::gmock GTest::gtest_main)
  add_test(NAME several_gpus COMMAND nufft_several_gpus_tests)
endif()
