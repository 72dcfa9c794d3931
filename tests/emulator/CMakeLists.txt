# Stand-ins for NVIDIA's libraries, under their sonames, in a folder of their own.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
get_target_property(cuda_major graft_cuda_headers GRAFT_CUDA_MAJOR)
set(folder ${PROJECT_BINARY_DIR}/emulator)

function(graft_stand_in name soversion)
  set(target graft_emulated_${name})
  add_library(${target} SHARED ${ARGN})
  graft_configure(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${soversion} LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE graft_cuda_headers ${CMAKE_DL_LIBS})
  # The parts of Graft that it uses stay apart from those under test.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

graft_stand_in(cuda 1
  driver.cc error.cc grid.cc machine.cc memory.cc module.cc traffic.cc)
graft_embed(graft_emulated_cuda EmulatorPrelude hardware.h kernel.prelude.h)
target_link_libraries(graft_emulated_cuda PRIVATE graft_backends Boost::context)
# Every access of a kernel runs these. AddressSanitizer can't follow fibers.
set_source_files_properties(grid.cc memory.cc traffic.cc PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=address")

graft_stand_in(cublas ${cuda_major} cublas.cc)
target_link_libraries(graft_emulated_cublas PRIVATE graft_emulated_cuda graft_backends)

graft_stand_in(cusolver 12 cusolver.cc)
target_link_libraries(graft_emulated_cusolver PRIVATE graft_emulated_cuda graft_backends)

graft_stand_in(nvrtc ${cuda_major} nvrtc.cc)

add_custom_target(graft_emulator)
add_dependencies(graft_emulator graft_emulated_cublas graft_emulated_cusolver graft_emulated_nvrtc)
add_dependencies(graft_backend_testing graft_emulator)
target_compile_definitions(graft_backend_testing PRIVATE GRAFT_EMULATOR_DIR="${folder}")

graft_tests(graft_backend_testing graft_cuda_headers)
# These are about the emulator, so they take it even where there is a GPU.
set_tests_properties(${graft_test_targets} PROPERTIES
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${folder})
