# Filled in at install time, when --prefix is known.
install(CODE "configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/offload-linkd.service.in]]
                             [[${CMAKE_CURRENT_BINARY_DIR}/offload-linkd.service]] @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/offload-linkd.service DESTINATION lib/systemd/user)
