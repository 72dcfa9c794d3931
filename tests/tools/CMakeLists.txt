graft_tests(graft_command)
target_link_libraries(explain_test PRIVATE graft_backend_testing)

add_dependencies(command_test graft)
target_compile_definitions(command_test PRIVATE GRAFT_COMMAND="$<TARGET_FILE:graft>")

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME bench_test
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.py $<TARGET_FILE:graft>)
endif()
