include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

graft_embed(graft_backends ScalarPrelude ${CMAKE_CURRENT_LIST_DIR}/scalar.prelude.h)

# Each file uses only the ones before it.
set(cpu_prelude vector cast mask memory register arithmetic bits convert sleef maths)
list(TRANSFORM cpu_prelude REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/cpu/\\0.prelude.h")
graft_embed(graft_backends CpuPrelude ${cpu_prelude})
