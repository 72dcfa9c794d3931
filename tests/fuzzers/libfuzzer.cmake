# The whole of the preset `fuzz`. Sanitised code is slow to compile, so it takes
# only the codecs from the backends, and precompiles the common headers.
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_executable(reader_fuzzer
  tests/fuzzers/libfuzzer.cc tests/fuzzers/readers.cc tests/fuzzers/seeds.cc
  backends/compiled_file_codec.cc backends/digest.cc backends/plan_codec.cc)
graft_configure(reader_fuzzer)
target_include_directories(reader_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(reader_fuzzer PRIVATE GRAFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(reader_fuzzer PRIVATE graft_formats PkgConfig::xxhash)
target_link_options(reader_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=aligned_alloc)

target_precompile_headers(graft_ir PRIVATE
  <algorithm> <complex> <functional> <map> <absl/container/flat_hash_map.h>
  <absl/container/flat_hash_set.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
  <absl/strings/str_format.h> <absl/strings/str_join.h>)
target_precompile_headers(graft_formats REUSE_FROM graft_ir)
