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

set(web ${PROJECT_SOURCE_DIR}/web)
embed(web_page_style ${web}/page.css)
