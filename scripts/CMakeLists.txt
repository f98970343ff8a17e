add_subdirectory(packaging)

# For scripts/bench.
if(BUILD_TESTING)
  add_executable(slurm-batches harness/slurm_batches.c)
  target_link_libraries(slurm-batches PRIVATE daemon)
  add_executable(planner-time harness/planner_time.c)
  target_link_libraries(planner-time PRIVATE linker)
endif()
