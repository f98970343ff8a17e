add_executable(shim
  caller.c channel.c main.c progress.c trace.c
  wrapper/cpu_image.c wrapper/cpu_libraries.c wrapper/delegate.c wrapper/device_link.c
  wrapper/finish.c wrapper/gather.c wrapper/host_link.c wrapper/requests.c wrapper/shim.c
  wrapper/wrapper.c)
set_target_properties(shim PROPERTIES OUTPUT_NAME clang-linker-wrapper)
target_link_libraries(shim PRIVATE proto)
target_compile_definitions(shim PRIVATE HOST_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
offload_linkd_program(shim ${WORKER_DIR}/shim)
