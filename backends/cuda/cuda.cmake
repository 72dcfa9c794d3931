option(GRAFT_CUDA "Build the CUDA backend, if the CUDA Toolkit is there" ON)
if(GRAFT_CUDA)
  find_package(CUDAToolkit 13.0 QUIET)
endif()

set(here ${CMAKE_CURRENT_LIST_DIR})
# Each file uses only the ones before it.
graft_embed(graft_backends CudaPrelude
  ${here}/hardware.prelude.h ${here}/math.prelude.h ${here}/vector.prelude.h
  ${here}/memory.prelude.h ${here}/group.prelude.h)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${here}/*.cc)
if(GRAFT_CUDA AND CUDAToolkit_FOUND)
  message(STATUS "CUDA backend: toolkit ${CUDAToolkit_VERSION}")
  list(REMOVE_ITEM cuda_sources ${here}/no_toolkit.cc)
  # NVIDIA's headers and folder. Its libraries are opened at run time.
  add_library(graft_cuda_headers INTERFACE IMPORTED GLOBAL)
  target_include_directories(graft_cuda_headers INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(graft_cuda_headers INTERFACE
    GRAFT_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  set_target_properties(graft_cuda_headers PROPERTIES
    GRAFT_CUDA_MAJOR ${CUDAToolkit_VERSION_MAJOR})
  target_link_libraries(graft_backends PRIVATE $<BUILD_INTERFACE:graft_cuda_headers>)
else()
  message(STATUS "CUDA backend: left out; it needs GRAFT_CUDA=ON and CUDA Toolkit 13")
  list(FILTER cuda_sources INCLUDE REGEX "/(no_toolkit|schedule[a-z_]*)\\.cc$")
endif()
target_sources(graft_backends PRIVATE ${cuda_sources})
