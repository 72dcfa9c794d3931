find_package(CLI11 REQUIRED)

graft_library(graft_command command/*.cc check/*.cc)
target_include_directories(graft_command PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(graft_command PUBLIC graft::graft)

add_executable(graft main.cc)
graft_configure(graft)
target_compile_definitions(graft PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes half a minute, and parsing arguments takes no time.
target_compile_options(graft PRIVATE -O0)
target_link_libraries(graft PRIVATE graft_command CLI11::CLI11)
set_target_properties(graft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(bench)
