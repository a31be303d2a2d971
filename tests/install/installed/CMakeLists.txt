# A user's project that finds an installed copool. PROGRAM is a source or an object file.

cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(copool 0.1 REQUIRED COMPONENTS ${PARTS} OPTIONAL_COMPONENTS ${OPTIONAL_PARTS})
foreach(part IN LISTS OPTIONAL_PARTS)
  message(STATUS "${part} found: ${copool_${part}_FOUND}")
endforeach()

# The hard case for what a program and a shared library must agree on.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_executable(program ${PROGRAM})
set_target_properties(program PROPERTIES LINKER_LANGUAGE CXX)
list(TRANSFORM PARTS PREPEND copool::)
target_link_libraries(program PRIVATE copool::copool ${PARTS})
