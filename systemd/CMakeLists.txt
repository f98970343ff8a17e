# The services are filled in at install time, when --prefix is known.
foreach(scope system user)
  set(service ${CMAKE_CURRENT_BINARY_DIR}/${scope}/offload-linkd.service)
  install(CODE "
    string(REPLACE % %% PREFIX \"\${CMAKE_INSTALL_PREFIX}\")
    configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/${scope}/offload-linkd.service.in]] [[${service}]] @ONLY)")
  install(FILES ${service} ${scope}/offload-linkd.socket DESTINATION lib/systemd/${scope})
endforeach()
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME offload-linkd.conf)
