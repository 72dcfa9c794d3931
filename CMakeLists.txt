cmake_minimum_required(VERSION 3.22)
project(graft VERSION 0.1.0 LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(GRAFT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GRAFT_WERROR "Treat warnings as errors" OFF)

include(cmake/targets.cmake)
find_package(absl REQUIRED)

# Includes are spelled graft/ir/..., in the tree as when installed.
set(GRAFT_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${GRAFT_INCLUDE_DIR}/graft)
foreach(path ir rewrite backends backends/graft.h)
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${GRAFT_INCLUDE_DIR}/graft/${name} SYMBOLIC)
endforeach()

add_subdirectory(ir)
add_subdirectory(rewrite)
add_subdirectory(backends)
add_subdirectory(tools)
if(GRAFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
