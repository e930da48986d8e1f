nufft_format_library(NUFFT_NIFTI HEADERS nifti2_io.h FOLDERS nifti LIBRARIES nifti2 znz
  SOURCES src/fields/mri/formats/nifti.cpp)
# NIfTI's header must see what its library was built with.
set_property(SOURCE src/fields/mri/formats/nifti.cpp APPEND PROPERTY COMPILE_DEFINITIONS HAVE_ZLIB)
