# The settings that all of Graft's own targets share.
function(graft_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    LINKER_LANGUAGE CXX CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS ON)
  # The interpreter's arithmetic must round as it is written.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
    -fno-semantic-interposition $<$<BOOL:${GRAFT_WERROR}>:-Werror>
    # GCC 12 reports these falsely inside std::string and std::optional.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
endfunction()

# A static library of the sources that match the patterns.
function(graft_library target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${GRAFT_INCLUDE_DIR}>)
  graft_configure(${target})
endfunction()

# For sources that mostly call other code. Inlining doubles their size, and the
# installed command and library must stay small.
function(graft_optimise_for_size)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endfunction()
