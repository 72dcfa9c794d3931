find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

graft_library(graft_backends *.cc printer/*.cc cpu/*.cc)
add_library(graft::graft ALIAS graft_backends)
target_link_libraries(graft_backends
  PUBLIC graft_rewrite graft_formats dlpack::dlpack
  PRIVATE absl::cleanup OpenMP::OpenMP_CXX PkgConfig::xxhash ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/cmake/source_digest.cmake)
include(prelude.cmake)
include(cuda/cuda.cmake)
