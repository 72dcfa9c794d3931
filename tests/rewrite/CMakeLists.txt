graft_tests(graft_rewrite)
