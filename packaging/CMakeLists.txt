add_subdirectory(datasette)

install(TARGETS lexmill)
# In the library directory, where `.load lexmill` finds it.
install(TARGETS lexmill_extension DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(PROGRAMS slurm/lexmill-slurm TYPE BIN)
install(FILES ${PROJECT_SOURCE_DIR}/pipeline/measure/starter.metrics ${DATASETTE_METADATA}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/lexmill)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/rules DESTINATION ${CMAKE_INSTALL_DATADIR}/lexmill)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

# systemd looks in lib/ on every architecture.
install(DIRECTORY systemd/ DESTINATION lib/systemd/system PATTERN *.sysusers EXCLUDE)
install(FILES systemd/lexmill.sysusers DESTINATION lib/sysusers.d RENAME lexmill.conf)

# Installs a file that lexmill generates from its table of commands and flags.
function(install_generated form name destination)
  add_custom_command(OUTPUT ${name} COMMAND lexmill help --generate ${form} >${name} DEPENDS lexmill)
  add_custom_target(generate_${form} ALL DEPENDS ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${destination} ${ARGN})
endfunction()
install_generated(man lexmill.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_generated(bash lexmill.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
                  RENAME lexmill)
install_generated(zsh _lexmill ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lexmill project")
set(CPACK_PACKAGE_DESCRIPTION "The command, its SQLite extension, and a C library of its lexers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libgit2 is opened at run time, so dpkg-shlibdeps cannot see it.
string(REGEX MATCH "[0-9]+\\.[0-9]+" git_series ${GIT_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgit2-${git_series})
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake)
include(CPack)
