if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Within a unity build, each file's private names would seem to be shadowed in the later files, and
# its private types to be in a header.
set(shadows -Wshadow)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(shadows -Wshadow=local -Wno-subobject-linkage)
endif()
# No fused multiply-add but those written out: the host and the device must round alike.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;${shadows};-ffp-contract=off;-fno-math-errno>")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
  # These fire falsely within fmt 9 and std::vector, once inlined.
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-array-bounds;-Wno-stringop-overflow;-Wno-stringop-overread>")
endif()

# The thread pool's threads and FFTW's hooks run this library's code until the process ends.
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,-z,nodelete")
string(APPEND CMAKE_MODULE_LINKER_FLAGS " -Wl,-z,nodelete")

if(NUFFT_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Hopper has kernels of its own. Every other card gets the portable ones, which the driver
    # compiles once from PTX; name your card here to do that at build time.
    set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "The cards to compile for")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_STANDARD 20)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's does not know the flag.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-ffp-contract=off;-Xfatbin=-compress-all>")
endif()

if(NUFFT_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-O1;-fsanitize=address,undefined;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
endif()

# Sets `result` to the C++ sources in the given folders, and the CUDA ones when those are built.
function(nufft_sources result)
  set(patterns)
  foreach(folder IN LISTS ARGN)
    list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.cpp")
    if(NUFFT_CUDA)
      list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.cu")
    endif()
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  # With CMAKE_UNITY_BUILD, the files in and below each folder of src/ are compiled as one, so that
  # their templates are instantiated once. Each field counts as a folder, and its library/ as
  # another. Two such files may therefore not define the same private name.
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${source}")
    if(path MATCHES "^(src/fields/[^/]+/library|src/fields/[^/]+|src/[^/]+|app|tests/.+)/.*[.]cpp$")
      string(MAKE_C_IDENTIFIER "${CMAKE_MATCH_1}" group)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# For code that is not hot, where the optimiser would cost build time and gain nothing.
function(nufft_optimise_lightly target)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O$<IF:$<BOOL:${NUFFT_SANITIZE}>,0,1>>")
endfunction()

# Parsing these again for each file would be half of the build's time.
function(nufft_precompile target)
  list(TRANSFORM ARGN PREPEND "$<$<COMPILE_LANGUAGE:CXX>:<")
  list(TRANSFORM ARGN APPEND "$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${ARGN})
endfunction()
set(common_headers algorithm complex filesystem functional map memory mutex optional span string
  vector fmt/format.h)
