pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Threads REQUIRED)

file(GLOB nvml_header_folders ${PROJECT_SOURCE_DIR}/build/venv/lib/*/site-packages/nvidia/*/include)
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${nvml_header_folders} REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE jobmeter_core PkgConfig::CMOCKA)
    target_include_directories(${name} SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
endforeach()

add_executable(perun_save helpers/perun_save.c)
target_link_libraries(perun_save PRIVATE jobmeter_core)

add_executable(expand_hosts helpers/expand_hosts.c)
target_link_libraries(expand_hosts PRIVATE jobmeter_core)

# The tests build these in many ways, but the linter needs flags for them.
add_library(native_workloads OBJECT EXCLUDE_FROM_ALL workloads/native/chain.c workloads/native/leak.c
            workloads/native/library.c)
if(TARGET jobmeter-profile)
    get_target_property(unwinder_sources jobmeter-profile SOURCES)
    get_target_property(unwinder_libraries jobmeter-profile LINK_LIBRARIES)
    list(FILTER unwinder_sources EXCLUDE REGEX "/main\\.c$")
    add_executable(unwind_driver helpers/unwind_driver.c ${unwinder_sources})
    target_link_libraries(unwind_driver PRIVATE ${unwinder_libraries})
    target_include_directories(unwind_driver SYSTEM PRIVATE ${LIBIBERTY_INCLUDE_DIR})
endif()

if(JOBMETER_SANITIZE)
    add_subdirectory(fuzz)
else()
    # Not built here, but the linter needs its flags.
    add_subdirectory(fuzz EXCLUDE_FROM_ALL)
    add_library(failing_calls MODULE stand_ins/failing_calls.c)
    target_link_libraries(failing_calls PRIVATE ${CMAKE_DL_LIBS})
    add_library(file_server MODULE stand_ins/file_server.c)
    target_link_libraries(file_server PRIVATE ${CMAKE_DL_LIBS})
    add_library(rising_counters MODULE stand_ins/rising_counters.c)
    target_link_libraries(rising_counters PRIVATE ${CMAKE_DL_LIBS})

    add_library(nvidia-ml SHARED stand_ins/nvml.c stand_ins/nvml_details.c stand_ins/nvml_script.c)
    target_include_directories(nvidia-ml SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
    set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvml)

    add_library(fast_clock MODULE ../bench/preload/fast_clock.c)

    add_executable(long_recording helpers/long_recording.c helpers/long_profile.c)
    target_link_libraries(long_recording PRIVATE jobmeter_core)
    add_executable(cluster_recording helpers/cluster_recording.c helpers/long_profile.c)
    target_link_libraries(cluster_recording PRIVATE jobmeter_core)

    file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c ../bench/*.c ../examples/regions/*.c)
    foreach(source ${workloads})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE Threads::Threads -Wl,--as-needed jobmeter_library)
    endforeach()

    target_link_libraries(embedded_python PRIVATE ${CMAKE_DL_LIBS})

    add_executable(known_shares ../bench/truth_jobs/known_shares.c)
    add_library(known_shares_library MODULE ../bench/truth_jobs/known_shares.c)
    target_compile_options(known_shares PRIVATE -O2 -g)
    target_compile_options(known_shares_library PRIVATE -O2 -g)

    # The benchmark and the tests build these by themselves. The target only gives the linter their flags.
    file(GLOB_RECURSE job_sources CONFIGURE_DEPENDS exam_jobs/*.c ../bench/gate_jobs/*.c workloads/uneven_ranks/*.c)
    add_library(linted_jobs OBJECT EXCLUDE_FROM_ALL ${job_sources})
    target_compile_options(linted_jobs PRIVATE -fopenmp -w)
    if(openmpi IN_LIST MPIS)
        target_link_libraries(linted_jobs PRIVATE ${MPI_LIBRARY_openmpi})
    endif()

    foreach(mpi ${MPIS})
        add_executable(mpi_job-${mpi} workloads/mpi/mpi_job.c)
        target_link_libraries(mpi_job-${mpi} PRIVATE ${MPI_LIBRARY_${mpi}} jobmeter_library)
        add_executable(mpi_lockstep-${mpi} workloads/mpi/lockstep.c)
        target_link_libraries(mpi_lockstep-${mpi} PRIVATE ${MPI_LIBRARY_${mpi}})
        add_executable(mpi_hangs-${mpi} workloads/mpi/hangs.c)
        target_link_libraries(mpi_hangs-${mpi} PRIVATE ${MPI_LIBRARY_${mpi}})
        target_compile_options(mpi_hangs-${mpi} PRIVATE -g -fno-optimize-sibling-calls)
    endforeach()
endif()
