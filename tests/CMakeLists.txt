pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  foreach(name arguments codec farm formats names planner resources settings store store_faults)
    add_executable(test-${name} unit/test_${name}.c)
    target_link_libraries(test-${name} PRIVATE daemon PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test-${name})
  endforeach()
elseif("$ENV{CI}" STREQUAL "true")
  message(FATAL_ERROR "cmocka was not found")
else()
  message(STATUS "cmocka was not found, so there are no unit tests")
endif()

add_subdirectory(fuzz)

add_test(NAME end-to-end COMMAND /usr/bin/python3 -m pytest tests/e2e -n 2
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(end-to-end PROPERTIES TIMEOUT 2400
                     ENVIRONMENT OFFLOAD_LINKD_BUILD_DIR=${PROJECT_BINARY_DIR})
