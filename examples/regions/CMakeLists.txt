cmake_minimum_required(VERSION 3.18)
project(regions CXX)

find_package(jobmeter REQUIRED)
add_executable(regions regions.cpp)
target_link_libraries(regions PRIVATE jobmeter::jobmeter)
