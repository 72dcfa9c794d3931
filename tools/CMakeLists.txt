find_package(CLI11 REQUIRED)

graft_library(graft_command command/*.cc check/*.cc explain/*.cc)
graft_optimise_for_size(explain/*.cc)
include(explain/explain.cmake)
target_include_directories(graft_command PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(graft_command PUBLIC graft::graft)

# Apart, because the installed command is linked from it too.
add_library(graft_main OBJECT main.cc)
graft_configure(graft_main)
target_compile_definitions(graft_main PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes half a minute, and parsing arguments takes no time.
target_compile_options(graft_main PRIVATE -O0)
target_link_libraries(graft_main PUBLIC graft_command PRIVATE CLI11::CLI11)

add_executable(graft)
add_executable(graft::command ALIAS graft)
graft_configure(graft)
target_link_libraries(graft PRIVATE graft_main)
set_target_properties(graft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(bench)
