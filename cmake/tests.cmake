# The C++ tests. Those of the whole program are in tests/program, and run under pytest.
find_package(GTest REQUIRED)

nufft_sources(test_sources tests/core tests/math tests/plan tests/kernels tests/transform
  tests/operator tests/solve tests/fields tests/bindings)
if(NUFFT_PROGRAM)
  nufft_sources(job_test_sources tests/io tests/config tests/run tests/check)
  list(APPEND test_sources ${job_test_sources})
endif()
if(NOT NUFFT_FFTW)
  list(FILTER test_sources EXCLUDE REGEX "cpu_fftw_test")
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

if(NUFFT_PROGRAM AND NOT NUFFT_SANITIZE)
  # The code that starts threads, compiled again under ThreadSanitizer. CI builds it by name.
  add_executable(nufft_thread_tests EXCLUDE_FROM_ALL
    tests/run/pipeline_test.cpp tests/core/thread_pool_test.cpp src/core/thread_pool.cpp
    src/run/run.cpp src/run/run_subjob.cpp src/run/output/collector.cpp
    src/run/scheduling/pipeline.cpp src/run/scheduling/device_worker.cpp
    src/run/scheduling/operator_runner.cpp src/run/scheduling/value_reader.cpp)
  target_compile_options(nufft_thread_tests PRIVATE -O0 -g1 -fsanitize=thread)
  # A unity build's archive brings the same functions again, beside their neighbours. These win.
  target_link_options(nufft_thread_tests PRIVATE -fsanitize=thread LINKER:--allow-multiple-definition)
  target_include_directories(nufft_thread_tests PRIVATE tests)
  target_link_libraries(nufft_thread_tests PRIVATE nufft_jobs GTest::gmock GTest::gtest_main)
endif()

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
  if(NUFFT_PROGRAM)
    target_sources(nufft_several_gpus_tests PRIVATE tests/several_gpus/jobs_test.cpp)
  endif()
  nufft_optimise_lightly(nufft_several_gpus_tests)
  target_link_libraries(nufft_several_gpus_tests PRIVATE
    nufft_stand_in $<IF:$<BOOL:${NUFFT_PROGRAM}>,nufft_jobs,nufft_internal>
    GTest::gmock GTest::gtest_main)
  add_test(NAME several_gpus COMMAND nufft_several_gpus_tests)
endif()
