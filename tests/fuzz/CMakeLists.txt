# One program for all targets. The everyday build links libFuzzer to the objects that it already has, so the short run
# costs no second build, and has no coverage to guide it. scripts/fuzz builds all with clang's instrumentation.

if(JOBMETER_FUZZ)
    set(engine -fsanitize=fuzzer)
else()
    file(GLOB archives
        /usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR}.a
        /usr/lib*/clang/*/lib/${CMAKE_SYSTEM_PROCESSOR}-*/libclang_rt.fuzzer.a)
    if(NOT archives)
        message(STATUS "Without libFuzzer (libclang-rt-dev or compiler-rt), the fuzz tests will be skipped")
        return()
    endif()
    list(GET archives -1 archive)
    set(engine ${archive} stdc++)
endif()

add_executable(fuzz main.c mutate.c scratch.c files.c git.c readers.c profile_blocks.c kernel.c replies.c python.c)
target_link_libraries(fuzz PRIVATE jobmeter_core ${engine})
if(HDF5_FOUND)
    set(hdf5 ${PROJECT_SOURCE_DIR}/src/libexec/hdf5)
    target_sources(fuzz PRIVATE hdf5.c ${hdf5}/library.c ${hdf5}/read.c ${hdf5}/write.c)
    target_compile_definitions(fuzz PRIVATE WITH_HDF5)
    target_link_libraries(fuzz PRIVATE PkgConfig::HDF5)
endif()
