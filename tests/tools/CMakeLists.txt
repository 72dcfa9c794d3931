graft_tests(graft_command)

add_dependencies(command_test graft)
target_compile_definitions(command_test PRIVATE GRAFT_COMMAND="$<TARGET_FILE:graft>")
