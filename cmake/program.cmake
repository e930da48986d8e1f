# Files, jobs, the consistency check and the program over them.
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
pkg_check_modules(MATIO IMPORTED_TARGET matio)

nufft_sources(job_sources src/io src/config src/run src/check src/fields)
list(FILTER job_sources EXCLUDE REGEX "/src/fields/[^/]+/library/")
add_library(nufft_jobs STATIC ${job_sources})
nufft_optimise_lightly(nufft_jobs)
nufft_precompile(nufft_jobs ${common_headers})
target_link_libraries(nufft_jobs PUBLIC nufft_internal HDF5::HDF5 PNG::PNG ZLIB::ZLIB
  nlohmann_json::nlohmann_json)
# Only its headers; src/config/toml.cpp says why.
target_include_directories(nufft_jobs SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(nufft_jobs PRIVATE
  $<IF:$<TARGET_EXISTS:pugixml::static>,pugixml::static,pugixml::pugixml>)
# A field links the libraries of its own file formats to nufft_jobs.
file(GLOB field_scripts CONFIGURE_DEPENDS src/fields/*/field.cmake)
foreach(script IN LISTS field_scripts)
  include("${script}")
endforeach()
if(MATIO_FOUND)
  target_link_libraries(nufft_jobs PUBLIC PkgConfig::MATIO)
endif()
target_compile_definitions(nufft_jobs PUBLIC NUFFT_MATIO=$<BOOL:${MATIO_FOUND}>)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
option(NUFFT_MPI "Share jobs over MPI ranks" ${MPI_CXX_FOUND})
if(NUFFT_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
  target_link_libraries(nufft_jobs PRIVATE MPI::MPI_CXX)
endif()
target_compile_definitions(nufft_jobs PUBLIC NUFFT_MPI=$<BOOL:${NUFFT_MPI}>)

# The example configs are compiled in, so that an installed program needs no files.
file(GLOB example_files CONFIGURE_DEPENDS data/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example_files})
foreach(example_file IN LISTS example_files)
  cmake_path(GET example_file STEM example_name)
  file(READ "${example_file}" example_text)
  string(APPEND example_configs "    {\"${example_name}\", R\"toml(${example_text})toml\"},\n")
endforeach()
configure_file(cmake/example_configs.hpp.in generated/example_configs.hpp @ONLY)

nufft_sources(program_sources app)
add_executable(nufft_program ${program_sources})
nufft_optimise_lightly(nufft_program)
nufft_precompile(nufft_program ${common_headers})
set_target_properties(nufft_program PROPERTIES OUTPUT_NAME nufft)
target_include_directories(nufft_program PRIVATE app)
target_link_libraries(nufft_program PRIVATE nufft_jobs CLI11::CLI11)

set(NUFFT_CUFINUFFT "" CACHE PATH "Where a shared cuFINUFFT is installed, for nufft bench")
if(NUFFT_CUFINUFFT AND NUFFT_CUDA)
  find_library(peer_library cufinufft PATHS "${NUFFT_CUFINUFFT}" PATH_SUFFIXES lib lib64
    NO_DEFAULT_PATH NO_CACHE REQUIRED)
  set_source_files_properties(app/bench/peer.cpp PROPERTIES
    COMPILE_DEFINITIONS "NUFFT_PEER_LIBRARY=\"${peer_library}\""
    COMPILE_OPTIONS "-isystem${NUFFT_CUFINUFFT}/include")
endif()
