find_package(Python3 3.9 COMPONENTS Interpreter)
if(Python3_FOUND AND GRAFT_INSTALL)
  add_test(NAME docs_test COMMAND Python3::Interpreter -B
    ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py ${PROJECT_BINARY_DIR})
  set_tests_properties(docs_test PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
else()
  message(STATUS "docs_test: left out; it needs Python 3 and GRAFT_INSTALL=ON")
endif()
