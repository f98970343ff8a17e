get_property(majors GLOBAL PROPERTY OFFLOAD_LINKD_WORKERS)
add_library(worker-main OBJECT worker_main.c)
set(rows "")
foreach(major IN LISTS majors)
  get_target_property(library_dir backend-${major} LLVM_LIBRARY_DIR)
  string(APPEND rows "{${major}, \"${library_dir}\"},\n")
  add_executable(worker-${major})
  target_link_libraries(worker-${major} PRIVATE worker-main jobs backend-${major} proto)
  # It must load the very libLLVM that the daemon fingerprints.
  set_target_properties(worker-${major} PROPERTIES
    LINKER_LANGUAGE CXX INSTALL_RPATH ${library_dir} BUILD_WITH_INSTALL_RPATH ON)
  offload_linkd_program(worker-${major} ${WORKER_DIR})
endforeach()
file(CONFIGURE OUTPUT built_workers.inc CONTENT "${rows}")

add_library(daemon STATIC
  activity.c cached_runner.c connection.c pool.c resources.c server.c session.c slot.c status.c
  toolchain.c worker_process.c)
target_include_directories(daemon PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(daemon SYSTEM PRIVATE ${UTLIST_INCLUDE_DIR})
target_link_libraries(daemon PUBLIC linker proto cache PkgConfig::DAEMON_LIBS)

add_executable(offload-linkd main.c)
target_link_libraries(offload-linkd PRIVATE daemon)
offload_linkd_program(offload-linkd bin)
