# Each *.cc here is a program, which checks its own results when it is run in
# this folder with no arguments. The target of foo.cc is foo_example.
cmake_minimum_required(VERSION 3.22)

# A copy of this folder is also a project, which uses an installed Graft.
if(NOT TARGET graft::graft)
  project(graft_examples LANGUAGES CXX)
  find_package(graft 0.1 REQUIRED)
  enable_testing()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_example ${source})
  if(COMMAND graft_configure)
    graft_configure(${name}_example)
  endif()
  set_target_properties(${name}_example PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}_example PRIVATE graft::graft)
  add_test(NAME ${name}_example COMMAND ${name}_example
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name}_example PROPERTIES
    ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
