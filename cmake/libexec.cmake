# The programs that hold the large libraries, so that jobmeter starts without them. Each is optional.

# jobmeter-NAME from the sources in src/libexec/NAME, with the libraries that follow.
function(add_libexec_program name)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libexec/${name}/*.c)
    add_executable(jobmeter-${name} ${sources})
    target_link_libraries(jobmeter-${name} PRIVATE jobmeter_core ${ARGN})
    set_target_properties(jobmeter-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jobmeter)
    install(TARGETS jobmeter-${name} DESTINATION libexec/jobmeter)
endfunction()

pkg_check_modules(CAIRO IMPORTED_TARGET cairo cairo-png cairo-svg)
if(CAIRO_FOUND)
    add_libexec_program(plot PkgConfig::CAIRO)
else()
    message(STATUS "Without cairo (libcairo2-dev or cairo-devel), jobmeter will not write PNG or SVG")
endif()

pkg_check_modules(CURL IMPORTED_TARGET libcurl)
if(CURL_FOUND)
    add_libexec_program(fetch PkgConfig::CURL)
else()
    message(STATUS "Without libcurl (libcurl4-openssl-dev or libcurl-devel), jobmeter fleet and fit will not work")
endif()

pkg_check_modules(NCURSES IMPORTED_TARGET ncursesw)
if(NCURSES_FOUND)
    add_libexec_program(top PkgConfig::NCURSES)
else()
    message(STATUS "Without ncurses (libncurses-dev or ncurses-devel), jobmeter will have no top")
endif()

pkg_check_modules(MICROHTTPD IMPORTED_TARGET libmicrohttpd)
if(MICROHTTPD_FOUND)
    file(GLOB http_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/libexec/http/*.c)
    add_library(jobmeter_http STATIC ${http_sources})
    target_link_libraries(jobmeter_http PUBLIC jobmeter_core PkgConfig::MICROHTTPD)
    add_libexec_program(agent jobmeter_http)
    add_libexec_program(fleet jobmeter_http)
else()
    message(STATUS "Without libmicrohttpd (libmicrohttpd-dev or libmicrohttpd-devel), jobmeter will have no agent")
endif()

pkg_check_modules(LIBDW IMPORTED_TARGET libdw libelf)
find_library(LIBIBERTY iberty)
if(LIBDW_FOUND AND LIBIBERTY)
    add_libexec_program(profile PkgConfig::LIBDW ${LIBIBERTY})
else()
    message(STATUS "Without libdw and libiberty (libdw-dev and libiberty-dev, or elfutils-devel and binutils-devel), "
                   "the profile will have no native stacks")
endif()

include(cmake/mpi.cmake)

pkg_check_modules(HDF5 IMPORTED_TARGET hdf5)
if(NOT HDF5_FOUND)
    # One that was built with autotools, as for RHEL and by many sites, has no file for pkg-config.
    find_package(HDF5 QUIET COMPONENTS C)
endif()
if(TARGET PkgConfig::HDF5)
    add_libexec_program(hdf5 PkgConfig::HDF5)
elseif(HDF5_FOUND AND NOT HDF5_IS_PARALLEL)
    add_libexec_program(hdf5 ${HDF5_C_LIBRARIES})
    target_include_directories(jobmeter-hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
else()
    message(STATUS "Without HDF5 (libhdf5-dev or hdf5-devel), jobmeter will not read or write perun's HDF5 files")
endif()

# The Python package once more, so that "perun monitor" can run a script under any Python.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/jobmeter)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/libexec/jobmeter/python SYMBOLIC)
install(DIRECTORY python/jobmeter DESTINATION libexec/jobmeter/python PATTERN __pycache__ EXCLUDE)
install(FILES $<TARGET_FILE:jobmeter_library> DESTINATION libexec/jobmeter/python/jobmeter RENAME libjobmeter.so.0)
