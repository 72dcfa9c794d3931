graft_tests(graft::graft)
