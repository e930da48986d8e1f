# The libraries that users link, and all that is installed or packaged.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(nufft_shared SHARED)
add_library(nufft_static STATIC)
add_library(nufft::nufft ALIAS nufft_shared)
add_library(nufft::static ALIAS nufft_static)
foreach(library nufft_shared nufft_static)
  target_link_libraries(${library} PRIVATE nufft_objects nufft_c_objects)
  if(NUFFT_CUDA)
    target_link_libraries(${library} PRIVATE nufft_cuda_objects)
  endif()
  target_include_directories(${library} INTERFACE "${PROJECT_SOURCE_DIR}/src/include")
  target_compile_features(${library} INTERFACE cxx_std_20)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME nufft LINKER_LANGUAGE CXX)
endforeach()
set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(nufft_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${exports}")
target_link_options(nufft_shared PRIVATE "LINKER:--version-script=${exports}")

# FINUFFT's symbols, in a library of their own so that a program can link both nufft and FINUFFT.
# Its name and its headers' folder keep it off every default search for FINUFFT.
add_library(nufft_finufft SHARED src/bindings/finufft/c_interface.cpp)
add_library(nufft::finufft ALIAS nufft_finufft)
nufft_optimise_lightly(nufft_finufft)
target_link_libraries(nufft_finufft PRIVATE nufft_finufft_objects nufft_internal)
target_include_directories(nufft_finufft
  INTERFACE "${PROJECT_SOURCE_DIR}/src/include/nufft/finufft")
set(finufft_exports "${PROJECT_SOURCE_DIR}/cmake/finufft_exports.map")
set_target_properties(nufft_finufft PROPERTIES OUTPUT_NAME nufft-finufft
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS "${finufft_exports}")
target_link_options(nufft_finufft PRIVATE "LINKER:--version-script=${finufft_exports}")

# What the static library needs, as plain flags: they serve pkg-config and CMake alike, and projects
# that enable only C or Fortran.
get_target_property(fmt_library fmt::fmt LOCATION)
cmake_path(GET fmt_library PARENT_PATH fmt_folder)
set(static_folders ${FFTW_LIBRARY_DIRS} ${HIGHWAY_LIBRARY_DIRS} "${fmt_folder}")
set(static_libraries ${FFTW_LIBRARIES} ${HIGHWAY_LIBRARIES} fmt ${OpenMP_CXX_LIB_NAMES})
if(NUFFT_CUDA)
  get_target_property(runtime_library CUDA::cudart_static LOCATION)
  cmake_path(GET runtime_library PARENT_PATH runtime_folder)
  list(APPEND static_folders "${runtime_folder}")
  list(APPEND static_libraries cudart_static rt)
endif()
list(APPEND static_libraries ${CMAKE_DL_LIBS} pthread stdc++ m)
list(REMOVE_ITEM static_folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
list(TRANSFORM static_folders PREPEND -L)
list(TRANSFORM static_libraries PREPEND -l)
set(static_flags ${static_folders} ${static_libraries})
list(REMOVE_DUPLICATES static_flags)
list(JOIN static_flags " " static_flags_text)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/nufft")
configure_package_config_file(cmake/nufft-config.cmake.in package/nufft-config.cmake
  INSTALL_DESTINATION "${package_folder}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(package/nufft-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH includes_from_libraries
  "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/nufft.pc.in package/nufft.pc @ONLY)
configure_file(cmake/nufft-finufft.pc.in package/nufft-finufft.pc @ONLY)

set(made "${PROJECT_BINARY_DIR}/package")
install(TARGETS nufft_shared nufft_static nufft_finufft)
install(DIRECTORY src/include/nufft TYPE INCLUDE)
install(FILES "${made}/nufft-config.cmake" "${made}/nufft-config-version.cmake"
  DESTINATION "${package_folder}")
install(FILES "${made}/nufft.pc" "${made}/nufft-finufft.pc"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC PATTERN "*.in" EXCLUDE)
if(NUFFT_PROGRAM)
  configure_file(docs/nufft.1.in package/nufft.1 @ONLY)
  install(TARGETS nufft_program)
  install(TARGETS nufft_program
    RUNTIME DESTINATION kbnufft_program COMPONENT program-wheel EXCLUDE_FROM_ALL)
  install(FILES "${made}/nufft.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_VENDOR "The nufft project")
  set(CPACK_PACKAGE_CONTACT "The nufft project")
  set(CPACK_PACKAGE_DESCRIPTION "A program, and libraries for C++, C and Fortran.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfftw3-dev, libfmt-dev, libhwy-dev")
  include(CPack)
endif()
