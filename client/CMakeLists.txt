add_executable(shim caller.c channel.c cpu_image.c cpu_libraries.c delegate.c device_link.c finish.c gather.c
                    host_link.c main.c progress.c requests.c shim.c trace.c)
set_target_properties(shim PROPERTIES OUTPUT_NAME clang-linker-wrapper)
target_link_libraries(shim PRIVATE proto)
target_compile_definitions(shim PRIVATE HOST_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}")
offload_linkd_part_of_shim(shim -Oz)
# Its option tables are mostly pointers, whose relocations pack to almost nothing.
include(CheckLinkerFlag)
include(CheckSymbolExists)
check_symbol_exists(DT_RELR elf.h LIBC_LOADS_PACKED_RELOCATIONS)
if(LIBC_LOADS_PACKED_RELOCATIONS)
  check_linker_flag(C "LINKER:--fatal-warnings,-z,pack-relative-relocs" PACKS_RELOCATIONS)
endif()
target_link_options(shim PRIVATE LINKER:-z,noseparate-code
                    $<$<BOOL:${PACKS_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
offload_linkd_program(shim ${WORKER_DIR}/shim)
