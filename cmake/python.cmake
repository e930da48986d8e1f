# The compiled part of kbnufft, which holds the whole library. pyproject.toml drives this.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nufft_sources(python_sources src/bindings/python)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${python_sources})
get_target_property(nanobind_library _core LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_core PRIVATE nufft_c_objects nufft_finufft_objects nufft_internal)
# Another module may bring another CUDA runtime, or another copy of this library.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/python_exports.map")
install(TARGETS _core LIBRARY DESTINATION kbnufft COMPONENT python EXCLUDE_FROM_ALL)
