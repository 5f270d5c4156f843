option(LEXMILL_BUNDLE_LIBRARIES "Lay out the wheel for auditwheel; see scripts/build-wheel" OFF)

# The wheel's contents other than Python modules; see pyproject.toml.
if(SKBUILD)
  install(TARGETS lexmill_extension DESTINATION lexmill COMPONENT wheel)
  install(FILES ${DATASETTE_METADATA} DESTINATION lexmill COMPONENT wheel)
endif()
if(SKBUILD AND LEXMILL_BUNDLE_LIBRARIES)
  # The program finds its libraries by a relative path, which is fixed only within site-packages.
  install(TARGETS lexmill DESTINATION lexmill COMPONENT wheel)
  install(PROGRAMS launcher DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME lexmill COMPONENT wheel)
  # auditwheel cannot see that the program opens libgit2 at run time. It adds the dependencies of
  # this copy, and puts lexmill.libs on the program's search path.
  file(REAL_PATH ${GIT_LIBDIR}/libgit2.so libgit2)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" soversion ${GIT_VERSION})
  install(FILES ${libgit2} DESTINATION lexmill.libs RENAME libgit2.so.${soversion} COMPONENT wheel)
elseif(SKBUILD)
  # The command is the native program, which avoids the interpreter's start-up time.
  install(TARGETS lexmill DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
endif()

# The same package as links, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/lexmill)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS lexmill/*.py)
foreach(path ${modules} ${PROJECT_BINARY_DIR}/lexmill.so ${DATASETTE_METADATA})
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
