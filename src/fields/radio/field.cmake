nufft_format_library(NUFFT_CFITSIO HEADERS fitsio.h LIBRARIES cfitsio
  SOURCES src/io/fits_file.cpp src/io/fits_arrays.cpp src/fields/radio/formats/fits_image.cpp)
nufft_format_library(NUFFT_LZF HEADERS liblzf/lzf.h LIBRARIES lzf
  SOURCES src/fields/radio/formats/lzf_filter.cpp)
nufft_format_library(NUFFT_CASACORE HEADERS casacore/tables/Tables/Table.h
  LIBRARIES casa_tables casa_casa
  SOURCES src/fields/radio/formats/measurement_set.cpp src/fields/radio/formats/casa_table.cpp)
# The headers of casacore 3.5 are not valid C++20.
set_source_files_properties(src/fields/radio/formats/casa_table.cpp PROPERTIES
  COMPILE_OPTIONS -std=c++17 SKIP_PRECOMPILE_HEADERS ON)
