# The units name their programs without a folder, so they need no configuring.
install(DIRECTORY system user DESTINATION lib/systemd)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME gpud.conf)
install(FILES gpud.conf DESTINATION ${CMAKE_INSTALL_SYSCONFDIR}/gpud)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)
