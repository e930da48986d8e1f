# The C interface and FINUFFT's plan, which the installed libraries and the Python module share.
nufft_sources(c_sources src/bindings/c)
add_library(nufft_c_objects OBJECT ${c_sources})
nufft_optimise_lightly(nufft_c_objects)
target_link_libraries(nufft_c_objects PUBLIC nufft_headers)

add_library(nufft_finufft_objects OBJECT
  src/bindings/finufft/engine.cpp src/bindings/finufft/gridder.cpp)
nufft_optimise_lightly(nufft_finufft_objects)
target_link_libraries(nufft_finufft_objects PUBLIC nufft_headers)
