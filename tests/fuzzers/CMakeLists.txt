graft_tests(graft::graft)
target_sources(readers_test PRIVATE readers.cc seeds.cc)
target_compile_definitions(readers_test PRIVATE GRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Only compiled, so that it can't fall behind. The preset `fuzz` links it.
add_library(graft_libfuzzer OBJECT libfuzzer.cc)
graft_configure(graft_libfuzzer)
target_compile_options(graft_libfuzzer PRIVATE -O0)
target_link_libraries(graft_libfuzzer PRIVATE graft::graft graft_test_support)
