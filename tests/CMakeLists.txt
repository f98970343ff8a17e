add_test(NAME end-to-end COMMAND /usr/bin/python3 -m pytest tests/e2e -n 2
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(end-to-end PROPERTIES TIMEOUT 1500
                     ENVIRONMENT OFFLOAD_LINKD_BUILD_DIR=${PROJECT_BINARY_DIR})
