# A user's project: it builds the README's program against an installed copool.

cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

find_package(copool REQUIRED)
add_executable(hello ../../../examples/hello.cpp)
target_link_libraries(hello PRIVATE copool::copool)
