pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
  foreach(name arena arguments codec farm formats names planner pool resources settings store
               store_faults stored)
    add_executable(test-${name} unit/test_${name}.c)
    target_link_libraries(test-${name} PRIVATE daemon PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test-${name})
  endforeach()
  target_link_options(test-pool PRIVATE LINKER:--wrap=store_load)
  target_compile_definitions(test-stored PRIVATE
                             STORED_DIR="${CMAKE_CURRENT_SOURCE_DIR}/unit/stored")
elseif("$ENV{CI}" STREQUAL "true")
  message(FATAL_ERROR "cmocka was not found")
else()
  message(STATUS "cmocka was not found, so there are no unit tests")
endif()

add_subdirectory(fuzz)
