# CPack runs this on the staged tree, to make it follow Debian's policy.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
file(COPY ${CPACK_OFFLOAD_LINKD_DOCUMENTS} DESTINATION ${usr}/share/doc/offload-linkd)
file(GLOB pages ${usr}/share/man/*/*)
execute_process(COMMAND gzip -9n ${pages} ${usr}/share/doc/offload-linkd/changelog
                COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)
