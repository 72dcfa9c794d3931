# Adds `absl::string_view graft::<function>()` to the target. It returns the
# text of the files, joined. CMake runs again when one of them changes.
function(graft_embed target function)
  set(text "")
  foreach(path ${ARGN})
    get_filename_component(path ${path} ABSOLUTE)
    file(READ ${path} contents)
    string(APPEND text "${contents}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${function}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "absl/strings/string_view.h"

namespace graft {

absl::string_view @function@() {
  static constexpr char kText[] = R"embedded(@text@)embedded";
  return {kText, sizeof(kText) - 1};
}

}  // namespace graft
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
