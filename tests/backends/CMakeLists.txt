graft_tests(graft_backend_testing)

# cpp_api_test compiles the C++ blocks of the manual's page.
set(page ${PROJECT_SOURCE_DIR}/docs/cpp-api.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} snippets)
string(REPLACE "\n```cpp\n" "\n*/\n" snippets "/*\n${snippets}\n*/\n")
string(REPLACE "\n```\n" "\n/*\n" snippets "${snippets}")
file(CONFIGURE OUTPUT cpp_api_snippets.inc CONTENT "@snippets@" @ONLY)
target_include_directories(cpp_api_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
