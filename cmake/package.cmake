# `cmake --install` and the Debian package. The `service` component writes to /etc and its units run
# /usr/bin/herdgate, so it is installed only by name, or by the package.
include(GNUInstallDirs)

install(TARGETS herdgate COMPONENT program)
install(FILES packaging/herdgate.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
install(FILES config/herdgate.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples COMPONENT program)
install(FILES packaging/third-party-licenses DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)

install(FILES systemd/herdgate.service systemd/herdgate.socket DESTINATION lib/systemd/system
        COMPONENT service EXCLUDE_FROM_ALL)
install(CODE "if(NOT EXISTS \"\$ENV{DESTDIR}/etc/herdgate/herdgate.yaml\")
                file(INSTALL \"${PROJECT_SOURCE_DIR}/packaging/herdgate.yaml\" DESTINATION /etc/herdgate
                     FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
              endif()"
        COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
foreach(component program service)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} ${component} /)
endforeach()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The herdgate maintainers")
set(CPACK_PACKAGE_DESCRIPTION "However many clients miss the cache at once, on however many replicas,
the API behind herdgate gets one request.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION httpd)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/debian/${file})
endforeach()
include(CPack)
