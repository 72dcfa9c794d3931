graft_library(graft_ir *.cc inference/*.cc interpreter/*.cc)
target_link_libraries(graft_ir PUBLIC
  absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::hash absl::int128
  absl::span absl::status absl::statusor absl::str_format absl::strings)

add_subdirectory(formats)
