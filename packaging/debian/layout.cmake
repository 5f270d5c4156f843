# Moves installed files to their Debian locations before CPack builds the package.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${share}/man/man1/lexmill.1 COMMAND_ERROR_IS_FATAL ANY)
