add_subdirectory(packaging)

# For scripts/bench.
if(BUILD_TESTING)
  add_executable(slurm-batches harness/slurm_batches.c)
  target_link_libraries(slurm-batches PRIVATE daemon)
endif()
