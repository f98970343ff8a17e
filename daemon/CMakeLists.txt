add_subdirectory(worker)

add_library(daemon STATIC
  activity.c admin.c cached_runner.c configuration.c connection.c history.c json.c listener.c
  metrics.c pool.c resources.c roster.c schedule.c scratch.c script_version.c server.c service.c
  session.c slot.c status.c toolchain.c worker_process.c
  slurm/batch.c slurm/cluster.c slurm/commands.c slurm/dispatch.c slurm/policy.c slurm/task.c)
target_include_directories(daemon SYSTEM PRIVATE ${UTLIST_INCLUDE_DIR})
target_link_libraries(daemon PUBLIC linker proto cache PkgConfig::DAEMON_LIBS)

add_library(compare STATIC
  compare/amdgpu.c compare/cubin.c compare/difference.c compare/elf_image.c compare/image.c
  compare/links.c compare/output.c)
target_link_libraries(compare PUBLIC linker)

add_executable(offload-linkd
  commands/arguments.c commands/compare.c commands/compare_json.c commands/compare_text.c
  commands/config.c commands/daemons.c commands/doctor.c
  commands/doctor_toolchains.c commands/explain.c commands/explain_json.c commands/explain_text.c
  commands/lifecycle.c commands/main.c commands/status.c commands/status_metrics.c
  commands/status_screen.c commands/terminal.c commands/upkeep.c)
target_link_libraries(offload-linkd PRIVATE compare daemon)
offload_linkd_program(offload-linkd bin)
