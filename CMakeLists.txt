cmake_minimum_required(VERSION 3.25)
project(copool
  VERSION 0.1.0
  DESCRIPTION "A PostgreSQL connection pool for C++20 coroutine servers"
  LANGUAGES CXX)

option(COPOOL_BOOST_ASIO "Build on Boost.Asio in place of standalone Asio" OFF)
option(COPOOL_INSTALL "Have copool installed by cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(COPOOL_WERROR "Treat compiler warnings as errors" OFF)
option(COPOOL_UNITY_LIBRARY "Compile each folder of the library as one file" ON)
option(COPOOL_UNITY_TESTS "Compile several test files at a time" OFF)
set(COPOOL_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, examples and benchmarks" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
elseif("${${CMAKE_PROJECT_NAME}_VERSION}" STREQUAL "")
  # project() has given our version to a parent that has none.
  foreach(suffix "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${suffix} CACHE)
  endforeach()
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${COPOOL_WERROR})

add_compile_options(
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wold-style-cast -Wnon-virtual-dtor
  -Woverloaded-virtual -Wimplicit-fallthrough)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 misreads the allocator of Asio's coroutine frames, and std::string's concatenation.
  add_compile_options(-Wshadow=local -Wno-mismatched-new-delete -Wno-restrict)
  # In a unity build it takes each source for a header, and warns of its anonymous namespaces.
  add_compile_options(-Wno-subobject-linkage)
endif()

if(COPOOL_SANITIZE)
  add_compile_options(
    -fsanitize=${COPOOL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
    $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)  # Asio and concurrentqueue use fences.
  add_link_options(-fsanitize=${COPOOL_SANITIZE})
endif()

include(src/cmake/dependencies.cmake)

set(copool_asio asio)
if(COPOOL_BOOST_ASIO)
  set(copool_asio boost)
  copool_import_dependency(boost)
  # The sources include <asio/...> either way. Users of the library don't see this.
  set(boost_as_asio "${PROJECT_BINARY_DIR}/boost_as_asio")
  file(MAKE_DIRECTORY "${boost_as_asio}")
  foreach(name asio asio.hpp)
    file(CREATE_LINK "${COPOOL_BOOST_INCLUDE_DIR}/boost/${name}" "${boost_as_asio}/${name}"
      SYMBOLIC)
  endforeach()
  include_directories(BEFORE SYSTEM "${boost_as_asio}")
endif()

add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  if(COPOOL_BOOST_ASIO)
    # The tests, examples and benchmarks say asio:: either way.
    file(CONFIGURE OUTPUT "${boost_as_asio}/asio_namespace.hpp"
      CONTENT "#pragma once\nnamespace boost::asio {}\nnamespace asio = boost::asio;\n")
    add_compile_options("SHELL:-include asio_namespace.hpp")
  endif()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
