graft_tests(graft_formats)
