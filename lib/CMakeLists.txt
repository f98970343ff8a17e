add_library(base STATIC
  base/arena.c base/bytes.c base/codec.c base/diag.c base/file.c base/log.c base/map.c
  base/process.c base/text.c)
offload_linkd_part_of_shim(base -O2)
# These only wait for the kernel, or run on a failure.
set_source_files_properties(base/diag.c base/file.c base/process.c PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# What the shim needs too. Nothing in it is hot, so it and the shim are built for size.
add_library(common STATIC
  args/command.c args/device_options.c args/device_words.c args/linker_words.c args/passthrough.c
  args/response.c
  config/installation.c config/lines.c config/settings.c config/values.c
  inputs/archive.c inputs/bitcode.c inputs/coff.c inputs/container.c inputs/elf_file.c inputs/format.c
  inputs/grouping.c inputs/host_members.c inputs/scan.c inputs/script.c inputs/search.c inputs/spirv.c
  targets/target.c targets/tool.c targets/version.c
  work/request.c)
target_link_libraries(common PUBLIC base PkgConfig::ELF)
target_compile_definitions(common PRIVATE LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
offload_linkd_part_of_shim(common -Oz)

add_library(linker STATIC
  explain/compare.c explain/story.c explain/terms.c
  images/amdgpu_metadata.c images/bundle.c images/elf_edit.c images/intel_elf.c
  images/msgpack.c images/registration.c images/rename.c images/usage.c
  link/candidates.c link/image.c link/linker.c link/objects.c link/suspects.c
  plan/graph.c plan/late.c plan/members.c plan/names.c plan/obstacle.c plan/order.c plan/plan.c
  plan/program.c plan/roots.c plan/slice.c plan/summary.c plan/unit.c
  work/parameters.c)
# supc++ is for its demangler.
target_link_libraries(linker PUBLIC common supc++ PkgConfig::ZSTD Threads::Threads)

# These call LLVM through llvm/backend.h, which each worker provides.
add_library(jobs OBJECT jobs/compile.c jobs/execute.c jobs/link.c jobs/tools.c jobs/wrap.c)
target_link_libraries(jobs PUBLIC linker)

add_subdirectory(llvm)
