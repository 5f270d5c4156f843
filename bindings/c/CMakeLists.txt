add_library(lexmill_library SHARED lexmill.c)
target_include_directories(lexmill_library PUBLIC .)
target_link_libraries(lexmill_library PRIVATE kernels)
target_link_options(lexmill_library PRIVATE LINKER:--as-needed
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(lexmill_library PROPERTIES OUTPUT_NAME lexmill VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} PUBLIC_HEADER lexmill.h)

# Built here to keep it free of warnings. The tests build it against an installation.
add_executable(lexmill_example example.c)
target_link_libraries(lexmill_example PRIVATE lexmill_library)

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(lexmill.pc.in lexmill.pc @ONLY)

install(TARGETS lexmill_library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lexmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES example.c TYPE DOC)
