# Built only on request: cmake --build build --target graft_benchmarks
find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  return()
endif()

add_executable(graft_benchmarks EXCLUDE_FROM_ALL api_benchmarks.cc heap.cc machine_benchmarks.cc)
graft_configure(graft_benchmarks)
target_include_directories(graft_benchmarks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(graft_benchmarks PRIVATE graft::graft benchmark::benchmark_main)
set_target_properties(graft_benchmarks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The machine's limits are those of its own instructions.
set_source_files_properties(machine_benchmarks.cc PROPERTIES
  COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
