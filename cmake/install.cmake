# What `cmake --install` and CPack deliver: one shared library, its headers and
# CMake package, and the command.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# It is made of the objects of the archives, which then add only what they link.
add_library(graft_shared SHARED
  $<TARGET_OBJECTS:graft_ir> $<TARGET_OBJECTS:graft_formats>
  $<TARGET_OBJECTS:graft_rewrite> $<TARGET_OBJECTS:graft_backends>)
graft_configure(graft_shared)
get_target_property(public_libraries graft_ir LINK_LIBRARIES)
target_link_libraries(graft_shared PUBLIC ${public_libraries} dlpack::dlpack PRIVATE graft_backends)
target_include_directories(graft_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Binding its own calls at link time keeps the start of a program fast.
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(graft_shared PRIVATE
  LINKER:--version-script=${exports},-Bsymbolic-functions,--gc-sections,--no-undefined)
set(interface_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(graft_shared PROPERTIES
  OUTPUT_NAME graft EXPORT_NAME graft LINK_DEPENDS ${exports}
  SOVERSION ${interface_version}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/installable)
# CPack counts a link as a copy in a .deb's Installed-Size, so there are none:
# what -lgraft finds is a linker script.
install(TARGETS graft_shared EXPORT graft LIBRARY NAMELINK_SKIP)
file(CONFIGURE OUTPUT libgraft.ld CONTENT "/* GNU ld script */\nINPUT(libgraft.so.${interface_version})\n")
install(FILES ${PROJECT_BINARY_DIR}/libgraft.ld TYPE LIB RENAME libgraft.so)
add_custom_target(graft_installable DEPENDS graft_shared)

# build/graft stands alone, and this one finds the library wherever both are put.
if(TARGET graft::command)
  find_package(ZLIB REQUIRED)
  add_executable(graft_shared_command $<TARGET_OBJECTS:graft_main> $<TARGET_OBJECTS:graft_command>)
  graft_configure(graft_shared_command)
  target_link_libraries(graft_shared_command PRIVATE graft_shared ZLIB::ZLIB)
  target_link_options(graft_shared_command PRIVATE LINKER:--gc-sections)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(graft_shared_command PROPERTIES
    OUTPUT_NAME graft EXPORT_NAME command INSTALL_RPATH $ORIGIN/${to_library}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/installable)
  install(TARGETS graft_shared_command EXPORT graft)
  add_dependencies(graft_installable graft_shared_command)
endif()

install(DIRECTORY ir rewrite backends DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/graft
  FILES_MATCHING PATTERN *.h PATTERN *.inc PATTERN *.prelude.h EXCLUDE
  REGEX "/(backends/(cpu|cuda|printer|graft\\.h)|ir/inference)$" EXCLUDE)
install(FILES backends/graft.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/graft)
# Together, so that the manual's links and commands work there.
install(DIRECTORY data docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/graft)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/graft)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/graft)
configure_file(cmake/graft-config.cmake.in graft-config.cmake @ONLY)
write_basic_package_version_file(graft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/graft-config.cmake ${PROJECT_BINARY_DIR}/graft-config-version.cmake
  DESTINATION ${package_folder})
install(EXPORT graft NAMESPACE graft:: FILE graft-targets.cmake DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The Graft project")
  set(CPACK_PACKAGE_VENDOR "The Graft project")
  set(CPACK_PACKAGE_DESCRIPTION
    "Graft compiles JSON graphs, StableHLO and graphs built in C++, once for all sizes.")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # What is needed at run time but not linked, and what the headers include.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "g++ | c++-compiler, libsleef-dev, libopenblas0-openmp | libopenblas0, libabsl-dev, libdlpack-dev")
  include(CPack)
endif()
