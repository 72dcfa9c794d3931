# Adds `absl::string_view graft::SourceDigest()` to the library: a hash of the
# sources that decide what a program compiles to. It is the same for the command
# and for every program that links the library, wherever they were built.
# The build runs this file again, as a script, when a source changes.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(patterns "")
foreach(folder ir rewrite backends)
  list(APPEND patterns ${root}/${folder}/*.h ${root}/${folder}/*.cc ${root}/${folder}/*.inc)
endforeach()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/SourceDigest.cc)
  add_custom_command(OUTPUT ${output} VERBATIM
    COMMAND ${CMAKE_COMMAND} -Doutput=${output} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${sources} ${CMAKE_CURRENT_LIST_FILE})
  target_sources(graft_backends PRIVATE ${output})
  return()
endif()

file(GLOB_RECURSE sources ${patterns})
set(hashes "")
foreach(source ${sources})
  file(SHA1 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 digest ${hashes})
file(WRITE ${output} "#include \"graft/backends/digest.h\"
absl::string_view graft::SourceDigest() { return \"${digest}\"; }
")
