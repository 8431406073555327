# libjobmeter, which jobs link, with its header, Fortran module, pkg-config file and CMake package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(jobmeter_library SHARED
    src/marks/api.c src/marks/calls.c src/marks/candidates.c src/marks/find.c src/marks/handled_signals.c
    src/marks/lookup.c src/marks/table.c)
target_include_directories(jobmeter_library PRIVATE src
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(jobmeter_library PROPERTIES
    OUTPUT_NAME jobmeter EXPORT_NAME jobmeter VERSION ${PROJECT_VERSION} SOVERSION 0 C_VISIBILITY_PRESET hidden)

install(TARGETS jobmeter_library EXPORT jobmeter)
install(FILES include/jobmeter.h include/jobmeter.f90 TYPE INCLUDE)
install(EXPORT jobmeter NAMESPACE jobmeter:: FILE jobmeterConfig.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/jobmeter)
write_basic_package_version_file(jobmeterConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/jobmeterConfigVersion.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/jobmeter)

# Relative to the file itself, so that the prefix can be chosen at installation, or moved.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/jobmeter.pc.in jobmeter.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/jobmeter.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
