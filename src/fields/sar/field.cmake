nufft_format_library(NUFFT_MAPS HEADERS proj.h tiffio.h geotiffio.h FOLDERS geotiff libgeotiff
  LIBRARIES geotiff proj tiff SOURCES src/fields/sar/map/crs.cpp src/fields/sar/map/geotiff.cpp)
