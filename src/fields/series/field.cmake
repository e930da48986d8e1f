nufft_format_library(NUFFT_LIBCSV HEADERS csv.h LIBRARIES csv
  SOURCES src/fields/series/text_table.cpp)
