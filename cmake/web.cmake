# The files of web/, as static data in the program.

function(embed name)
    set(output ${PROJECT_BINARY_DIR}/embedded/${name}.c)
    set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${output} "-DINPUTS=${ARGN}" -P ${script}
        DEPENDS ${ARGN} ${script}
        VERBATIM)
    target_sources(jobmeter_core PRIVATE ${output})
endfunction()

# Writes a script that holds only a library's licence, as a comment. The path may be false.
function(write_notice script name license)
    set(notice "")
    if(license)
        file(READ ${license} notice)
        string(REPLACE "*/" "* /" notice "${notice}")
    endif()
    file(CONFIGURE OUTPUT ${script} CONTENT "/*! @name@\n@notice@*/" @ONLY)
endfunction()

set(web ${PROJECT_SOURCE_DIR}/web)
embed(web_page_style ${web}/page.css)
embed(web_comparison_style ${web}/comparison.css)
embed(web_report_style ${web}/report.css)
embed(web_chart_style ${web}/charts.css)
embed(web_runs_style ${web}/runs.css)
embed(web_flame_style ${web}/flame.css)
embed(web_fleet_style ${web}/fleet.css)
embed(web_fleet_body ${web}/fleet.html)
embed(web_fleet_script ${web}/units.js ${web}/fleet.js)

# Debian's libjs-dygraphs, or else npm's package where scripts/setup.sh puts it.
find_file(DYGRAPHS_SCRIPT dygraph.min.js
    PATHS /usr/share/javascript/dygraphs ${PROJECT_SOURCE_DIR}/build/dygraphs/node_modules/dygraphs/dist
    NO_DEFAULT_PATH)
if(NOT DYGRAPHS_SCRIPT)
    message(FATAL_ERROR "dygraphs 2.2 is missing. Install libjs-dygraphs, or run scripts/build, which fetches it with "
                        "npm, or name its dygraph.min.js with -DDYGRAPHS_SCRIPT.")
endif()

# The minified script only links to its licence, which asks that every copy hold the notice itself.
get_filename_component(dygraphs_folder ${DYGRAPHS_SCRIPT} DIRECTORY)
find_file(DYGRAPHS_LICENSE NAMES LICENSE.txt copyright
    PATHS ${dygraphs_folder}/.. /usr/share/doc/libjs-dygraphs
    NO_DEFAULT_PATH)
if(NOT DYGRAPHS_LICENSE)
    message(WARNING "dygraphs' licence file is missing, so reports will only link to it. Name it with -DDYGRAPHS_LICENSE.")
endif()
set(dygraphs_notice ${PROJECT_BINARY_DIR}/embedded/dygraphs_notice.js)
write_notice(${dygraphs_notice} dygraphs ${DYGRAPHS_LICENSE})

embed(web_chart_script ${dygraphs_notice} ${DYGRAPHS_SCRIPT} ${web}/units.js ${web}/elements.js ${web}/chart.js
    ${web}/heat.js ${web}/tooltip.js ${web}/cursor.js ${web}/timeline.js)

include(${CMAKE_CURRENT_LIST_DIR}/flame_graph.cmake)
set(flame_graph_notice ${PROJECT_BINARY_DIR}/embedded/flame_graph_notice.js)
write_notice(${flame_graph_notice} "d3-flame-graph and parts of d3" ${FLAME_GRAPH_LICENSE})
embed(web_flame_script ${flame_graph_notice} ${FLAME_GRAPH_SCRIPTS} ${web}/units.js ${web}/elements.js ${web}/flame_tree.js
    ${web}/flame_controls.js ${web}/flame_graph.js ${web}/flame_threads.js ${web}/flame.js ${web}/flame_difference.js)
