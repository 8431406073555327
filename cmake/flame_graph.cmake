# Finds d3-flame-graph and the parts of d3 that it calls. Sets FLAME_GRAPH_SCRIPTS, in the order in which they must load,
# and FLAME_GRAPH_LICENSE, a file with their notices.

set(package_list ${PROJECT_SOURCE_DIR}/web/flame-graph-packages.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package_list})
file(STRINGS ${package_list} packages)

# Debian has no package of it. scripts/setup.sh fetches it once for all builds, but pip does not run that.
set(FLAME_GRAPH_MODULES "" CACHE PATH "A node_modules folder with the packages of web/flame-graph-packages.txt")
set(modules ${FLAME_GRAPH_MODULES})
set(fetched ${PROJECT_SOURCE_DIR}/build/flame-graph)
if(EXISTS ${fetched}/installed.txt)
    file(STRINGS ${fetched}/installed.txt fetched_packages)
    string(REPLACE " " ";" fetched_packages "${fetched_packages}")
endif()
if(NOT modules AND "${fetched_packages}" STREQUAL "${packages}")
    set(modules ${fetched}/node_modules)
elseif(NOT modules)
    set(modules ${PROJECT_BINARY_DIR}/npm/node_modules)
    file(MAKE_DIRECTORY ${modules})
    execute_process(
        COMMAND npm install --prefix ${PROJECT_BINARY_DIR}/npm --loglevel error --no-audit --no-fund --ignore-scripts
            --save-exact --prefer-offline ${packages}
        OUTPUT_QUIET)
endif()

set(FLAME_GRAPH_SCRIPTS "")
set(notices "")
set(known_notices "")
foreach(package IN LISTS packages)
    string(REGEX REPLACE "@.*" "" name ${package})
    string(REPLACE "d3-flame-graph" "d3-flamegraph.umd" script ${name})
    set(script ${modules}/${name}/dist/${script}.min.js)
    if(NOT EXISTS ${script})
        message(FATAL_ERROR "${package} is missing from ${modules}. Install npm, with which the build fetches it. Without "
                            "a network, name a copy of that folder with -DFLAME_GRAPH_MODULES.")
    endif()
    list(APPEND FLAME_GRAPH_SCRIPTS ${script})

    # Most of the packages have the same notice, which every report would otherwise repeat.
    file(READ ${modules}/${name}/LICENSE notice)
    string(SHA256 digest "${notice}")
    if(NOT digest IN_LIST known_notices)
        list(APPEND known_notices ${digest})
        set(notice_${digest} "${notice}")
    endif()
    string(APPEND holders_${digest} "${package}\n")
endforeach()
foreach(digest IN LISTS known_notices)
    string(APPEND notices "${holders_${digest}}\n${notice_${digest}}\n")
endforeach()
set(FLAME_GRAPH_LICENSE ${PROJECT_BINARY_DIR}/embedded/flame_graph_copyright)
file(CONFIGURE OUTPUT ${FLAME_GRAPH_LICENSE} CONTENT "@notices@" @ONLY)
