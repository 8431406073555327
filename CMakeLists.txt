cmake_minimum_required(VERSION 3.18)
project(jobmeter VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(JOBMETER_TESTS "Build the unit tests, stand-ins and test workloads" OFF)
option(JOBMETER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(JOBMETER_WERROR "Treat warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 JOBMETER_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Text is cut to fit on purpose wherever snprintf fills a fixed field.
    add_compile_options(-Wno-format-truncation)
endif()
if(JOBMETER_WERROR)
    add_compile_options(-Werror)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(REQUIRED_LIBRARIES REQUIRED IMPORTED_TARGET jansson inih zlib smartcols)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "src/(cli/main\\.c$|marks/api\\.c$|libexec/)")
add_library(jobmeter_core STATIC ${core_sources})
target_include_directories(jobmeter_core PUBLIC src)
target_link_libraries(jobmeter_core PUBLIC PkgConfig::REQUIRED_LIBRARIES m rt ${CMAKE_DL_LIBS})
if(JOBMETER_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    target_compile_options(jobmeter_core PUBLIC ${sanitizers} -fno-omit-frame-pointer)
    target_link_options(jobmeter_core PUBLIC ${sanitizers})
endif()

include(cmake/web.cmake)

add_executable(jobmeter src/cli/main.c)
target_link_libraries(jobmeter PRIVATE jobmeter_core)
install(TARGETS jobmeter)
include(cmake/libexec.cmake)
include(cmake/library.cmake)

if(JOBMETER_TESTS)
    add_subdirectory(tests)
endif()
