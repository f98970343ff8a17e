add_subdirectory(llvm)

# These call LLVM through llvm/backend.h, which each worker provides.
add_library(jobs OBJECT jobs/compile.c jobs/execute.c jobs/link.c jobs/objects.c jobs/tools.c
            jobs/wrap.c)
target_link_libraries(jobs PUBLIC linker)

# Keys cover our programs' bytes, so those hold no path of this machine. What the build found is in
# a link and a file beside them.
add_library(worker-main OBJECT confine.c main.c serve.c)
target_link_libraries(worker-main PUBLIC PkgConfig::SECCOMP)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${WORKER_DIR})

get_property(majors GLOBAL PROPERTY OFFLOAD_LINKD_WORKERS)
foreach(major IN LISTS majors)
  add_executable(worker-${major})
  target_link_libraries(worker-${major} PRIVATE worker-main jobs backend-${major} proto)
  # It must load the very libLLVM that the daemon fingerprints.
  set_target_properties(worker-${major} PROPERTIES
    LINKER_LANGUAGE CXX INSTALL_RPATH $ORIGIN/llvm-${major} BUILD_WITH_INSTALL_RPATH ON)
  offload_linkd_program(worker-${major} ${WORKER_DIR})

  get_target_property(library_dir backend-${major} LLVM_LIBRARY_DIR)
  file(CREATE_LINK ${library_dir} ${PROJECT_BINARY_DIR}/${WORKER_DIR}/llvm-${major} SYMBOLIC)
  # Debian's policy wants a link within /usr to be relative.
  install(CODE "
    set(target [[${library_dir}]])
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND target MATCHES ^/usr/)
      file(RELATIVE_PATH target /usr/${WORKER_DIR} \"\${target}\")
    endif()
    file(CREATE_LINK \"\${target}\"
         \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${WORKER_DIR}/llvm-${major}\" SYMBOLIC)")
endforeach()

find_program(PTXAS ptxas PATHS ENV CUDA_HOME /usr/local/cuda /usr/lib/cuda PATH_SUFFIXES bin)
find_program(SPIRV_LINK spirv-link)
set(folders "")
foreach(tool IN ITEMS "${PTXAS}" "${SPIRV_LINK}")
  if(tool)
    cmake_path(GET tool PARENT_PATH folder)
    string(APPEND folders "${folder}\n")
  endif()
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/${WORKER_DIR}/tool-dirs "${folders}")
install(FILES ${PROJECT_BINARY_DIR}/${WORKER_DIR}/tool-dirs DESTINATION ${WORKER_DIR})
