# The numerical library: everything that needs no file format.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(EIGEN_HEADERS Eigen/Eigenvalues PATH_SUFFIXES eigen3 REQUIRED)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)

configure_file(cmake/build_info.hpp.in generated/core/build_info.hpp)
add_library(nufft_headers INTERFACE)
target_include_directories(nufft_headers INTERFACE
  src/include src kernels "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(nufft_headers INTERFACE fmt::fmt Threads::Threads)
target_compile_options(nufft_headers INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>")

# A field's folder library/ belongs here, and the rest of it to the program.
file(GLOB field_libraries RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS src/fields/*/library)
nufft_sources(library_sources src/core src/math src/plan src/backend src/transform src/operator
  src/solve ${field_libraries} kernels/cpu)
if(NOT NUFFT_FFTW)
  list(FILTER library_sources EXCLUDE REGEX "/kernels/cpu/fftw/")
endif()
add_library(nufft_objects OBJECT ${library_sources})
target_link_libraries(nufft_objects PUBLIC nufft_headers PkgConfig::HIGHWAY)
if(NUFFT_FFTW)
  pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)
  # Loops run on our own threads, and OpenMP is asked only how many the caller wants. Its runtime
  # is under the GPL too, so it goes where FFTW goes.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(nufft_objects PUBLIC PkgConfig::FFTW ${OpenMP_CXX_LIBRARIES})
  set_source_files_properties(src/core/thread_pool.cpp PROPERTIES COMPILE_FLAGS "${OpenMP_CXX_FLAGS}")
endif()
set_source_files_properties(kernels/cpu/axis_fft.cpp
  PROPERTIES COMPILE_DEFINITIONS NUFFT_FFTW=$<BOOL:${NUFFT_FFTW}>)
set_source_files_properties(src/fields/mri/library/dense.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${EIGEN_HEADERS};-O2")
# Without this, g++ leaves loops that round or compare unvectorised. No result changes.
set_source_files_properties(kernels/cpu/locate.cpp kernels/cpu/phasor_kernels.cpp
  kernels/cpu/radio/run_kernels.cpp kernels/cpu/radio/screens.cpp
  src/fields/series/library/search.cpp
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Highway compiles its NEON code for this extension, which none of ours uses. Without it here, g++
  # cannot inline a vector's constructor into the implicit one of a struct that holds it.
  set(cpu_kernels ${library_sources})
  list(FILTER cpu_kernels INCLUDE REGEX "/kernels/cpu/")
  set_property(SOURCE ${cpu_kernels} APPEND PROPERTY COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

# The library with its internal headers, for the program and the tests.
add_library(nufft_internal STATIC)
target_link_libraries(nufft_internal PUBLIC nufft_objects)

if(NUFFT_CUDA)
  # cuFFT is loaded at run time, so that the program starts without it.
  nufft_sources(cuda_sources kernels/cuda)
  add_library(nufft_cuda_objects OBJECT ${cuda_sources})
  target_link_libraries(nufft_cuda_objects
    PUBLIC nufft_headers CUDA::cudart_static ${CMAKE_DL_LIBS})
  set_source_files_properties(kernels/cuda/cufft.cpp PROPERTIES
    COMPILE_DEFINITIONS "NUFFT_TOOLKIT_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\"")
  target_link_libraries(nufft_internal PUBLIC nufft_cuda_objects)
endif()
