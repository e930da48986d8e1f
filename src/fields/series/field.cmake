# Tables of text. Without libcsv they are refused.
nufft_astronomy_library(NUFFT_LIBCSV csv.h csv src/fields/series/text_table.cpp)

# Without this, g++ leaves the periodogram's loops unvectorised. No result changes.
set_source_files_properties(src/fields/series/library/search.cpp
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
