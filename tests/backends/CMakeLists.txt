graft_tests(graft_backend_testing)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc)
target_sources(differential_test PRIVATE ${fuzz_sources})

# cpp_api_test includes the manual's C++: the first `count` blocks of
# docs/NAME.md, as NAME.inc.
function(graft_snippets name count)
  set(page ${PROJECT_SOURCE_DIR}/docs/${name}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} rest)
  set(snippets "")
  while(NOT count EQUAL 0 AND rest MATCHES "\n```cpp\n([^`]*)```(.*)")
    string(APPEND snippets "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_2}")
    math(EXPR count "${count} - 1")
  endwhile()
  file(CONFIGURE OUTPUT snippets/${name}.inc CONTENT "@snippets@" @ONLY)
endfunction()

graft_snippets(cpp-api 100)
graft_snippets(control-flow 1)
graft_snippets(cuda 1)
graft_snippets(shipping 1)
target_include_directories(cpp_api_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
