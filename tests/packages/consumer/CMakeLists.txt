# A user's project in one language, against the installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES ${LANGUAGE})
find_package(nufft 0.1 REQUIRED)

foreach(library nufft static)
  add_executable(with_${library} ${SOURCE})
  target_link_libraries(with_${library} PRIVATE nufft::${library})
  if(LANGUAGE STREQUAL Fortran)
    target_sources(with_${library} PRIVATE ${nufft_FORTRAN_SOURCE})
    set_target_properties(with_${library} PROPERTIES Fortran_MODULE_DIRECTORY ${library})
  endif()
endforeach()
