# What goes into share/: man pages, completion, the manual, the integrations and licence notices.

set(JOBMETER_MAN_PAGES "" CACHE PATH "For a cross build without an emulator: the man folder of a native build")
if(JOBMETER_MAN_PAGES)
    install(DIRECTORY ${JOBMETER_MAN_PAGES}/ TYPE MAN)
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "Without CMAKE_CROSSCOMPILING_EMULATOR or JOBMETER_MAN_PAGES, a cross build has no man pages")
else()
    file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.c)
    add_executable(jobmeter-manual ${manual_sources})
    target_link_libraries(jobmeter-manual PRIVATE jobmeter_core)
    set(man ${PROJECT_BINARY_DIR}/man)
    add_custom_command(
        OUTPUT ${man}/man1/jobmeter.1
        COMMAND ${CMAKE_COMMAND} -E rm -rf ${man}
        COMMAND jobmeter-manual man ${man}
        DEPENDS jobmeter-manual
        VERBATIM)
    add_custom_target(man ALL DEPENDS ${man}/man1/jobmeter.1)
    install(DIRECTORY ${man}/ TYPE MAN)
    # This target changes the source tree, so it runs only when it is named.
    add_custom_target(docs COMMAND jobmeter-manual docs ${PROJECT_SOURCE_DIR}/docs VERBATIM)
endif()

set(JOBMETER_ZSH_DIR ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING "Where zsh looks for completions")
install(FILES integrations/shell/_jobmeter DESTINATION ${JOBMETER_ZSH_DIR})
install(FILES integrations/shell/jobmeter.bash RENAME jobmeter
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(DIRECTORY integrations DESTINATION ${CMAKE_INSTALL_DATADIR}/jobmeter
    PATTERN shell EXCLUDE PATTERN __pycache__ EXCLUDE PATTERN alerts_test.yml EXCLUDE)
# systemd looks there under /usr and /usr/local.
if(TARGET jobmeter-agent)
    install(FILES integrations/systemd/jobmeter-agent.service DESTINATION lib/systemd/system)
endif()

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
if(DYGRAPHS_LICENSE)
    install(FILES ${DYGRAPHS_LICENSE} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party/dygraphs RENAME copyright)
endif()
install(FILES ${FLAME_GRAPH_LICENSE} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party/d3-flame-graph RENAME copyright)
