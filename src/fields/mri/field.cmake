find_path(NIFTI_HEADERS nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
find_library(NIFTI_STREAMS znz)
if(NIFTI_HEADERS AND NIFTI_LIBRARY AND NIFTI_STREAMS)
  target_link_libraries(nufft_jobs PRIVATE ${NIFTI_LIBRARY} ${NIFTI_STREAMS})
  set_source_files_properties(src/fields/mri/formats/nifti.cpp PROPERTIES
    COMPILE_OPTIONS "-isystem${NIFTI_HEADERS};-DNUFFT_NIFTI;-DHAVE_ZLIB" SKIP_PRECOMPILE_HEADERS ON)
endif()
