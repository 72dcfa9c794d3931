find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET GLOBAL libzip)

graft_library(graft_formats *.h *.cc */*.cc)
target_link_libraries(graft_formats
  PUBLIC graft_ir
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip)
