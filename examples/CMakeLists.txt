# Each *.cc here is a program, which checks its own results when it is run in
# this folder with no arguments. The target of foo.cc is foo_example.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_example ${source})
  graft_configure(${name}_example)
  set_target_properties(${name}_example PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}_example PRIVATE graft::graft)
  add_test(NAME ${name}_example COMMAND ${name}_example
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name}_example PROPERTIES
    ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
