# Files, jobs, the consistency check and the program over them.
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(PNG REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(MATIO IMPORTED_TARGET matio)

nufft_sources(job_sources src/io src/job src/check)
add_library(nufft_jobs STATIC ${job_sources})
nufft_optimise_lightly(nufft_jobs)
target_link_libraries(nufft_jobs PUBLIC nufft_internal HDF5::HDF5 PNG::PNG
  tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
if(MATIO_FOUND)
  target_link_libraries(nufft_jobs PUBLIC PkgConfig::MATIO)
endif()
target_compile_definitions(nufft_jobs PUBLIC NUFFT_MATIO=$<BOOL:${MATIO_FOUND}>)

nufft_sources(program_sources app)
add_executable(nufft_program ${program_sources})
nufft_optimise_lightly(nufft_program)
set_target_properties(nufft_program PROPERTIES OUTPUT_NAME nufft)
target_include_directories(nufft_program PRIVATE app)
target_link_libraries(nufft_program PRIVATE nufft_jobs CLI11::CLI11)
