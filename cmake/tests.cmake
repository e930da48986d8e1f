# The C++ tests. Those of the whole program are in tests/program, and run under pytest.
find_package(GTest REQUIRED)

nufft_sources(test_sources tests/core tests/math tests/plan tests/kernels tests/transform
  tests/operator tests/solve tests/sar tests/bindings)
if(NUFFT_PROGRAM)
  nufft_sources(job_test_sources tests/io tests/job tests/check)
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
