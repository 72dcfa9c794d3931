find_package(GTest)
if(NOT TARGET GTest::gmock)
  message(STATUS "Tests: left out; they need GoogleTest and GoogleMock")
  return()
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
list(FILTER support_sources EXCLUDE REGEX "/backends\\.cc$")
graft_library(graft_test_support ${support_sources})
target_include_directories(graft_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(graft_test_support PUBLIC graft_formats GTest::gmock)
target_compile_definitions(graft_test_support PRIVATE GRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Apart, so that the tests of the IR and the passes need no backend.
# Not an archive, or the linker would decide who gets the emulator.
add_library(graft_backend_testing OBJECT support/backends.cc)
graft_configure(graft_backend_testing)
target_link_libraries(graft_backend_testing PUBLIC graft::graft graft_test_support ${CMAKE_DL_LIBS})

# One program, and one CTest test, for each *_test.cc in the current folder.
# The arguments are the libraries that they link. Sets `graft_test_targets`.
function(graft_tests)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    graft_configure(${name})
    # Optimising test bodies costs more time than it saves.
    target_compile_options(${name} PRIVATE -O0)
    target_link_libraries(${name} PRIVATE ${ARGN} graft_test_support GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
    list(APPEND targets ${name})
  endforeach()
  set(graft_test_targets ${targets} PARENT_SCOPE)
endfunction()

add_subdirectory(ir)
add_subdirectory(rewrite)
add_subdirectory(backends)
add_subdirectory(fuzzers)
if(TARGET graft_cuda_headers)
  add_subdirectory(emulator)
else()
  add_custom_target(graft_emulator VERBATIM
    COMMAND echo "The CUDA emulator needs CUDA Toolkit 13 and GRAFT_CUDA=ON."
    COMMAND false)
endif()
add_subdirectory(tools)
add_subdirectory(docs)
