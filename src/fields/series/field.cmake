# Tables of text. Without libcsv they are refused.
nufft_astronomy_library(NUFFT_LIBCSV csv.h csv src/fields/series/text_table.cpp)
