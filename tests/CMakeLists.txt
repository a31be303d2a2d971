find_package(Catch2 2 QUIET)
if(NOT Catch2_FOUND)
  message(FATAL_ERROR "The tests need the Debian package catch2, or else -DBUILD_TESTING=OFF")
elseif(NOT TARGET copool::testing)
  message(FATAL_ERROR "The tests need -DCOPOOL_TESTING=ON, or else -DBUILD_TESTING=OFF")
endif()
include(Catch)

set(timeout 300)  # It only ends a hang: the longest tests take a minute on a quiet machine.

# Compiling the tests takes longer than running them. The library keeps its own optimisation.
add_compile_options(-O0)
if(COPOOL_SANITIZE)
  add_compile_definitions(SANITIZED)  # GCC and Clang each have their own way to say so.
endif()
set(CMAKE_UNITY_BUILD ${COPOOL_UNITY_TESTS})

# What it takes to include the headers under src.
add_library(copool_internals INTERFACE)
target_include_directories(copool_internals INTERFACE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(copool_internals INTERFACE copool::concurrentqueue copool::uring)

# One precompiled header for all the tests. CMake builds it only for a target that has a source.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_include_directories(test_headers PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_headers PUBLIC copool copool_internals Catch2::Catch2 ${CMAKE_DL_LIBS})
target_precompile_headers(test_headers PRIVATE <asio.hpp> <catch2/catch.hpp>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC main.cpp ${support_sources})
target_link_libraries(test_support PUBLIC test_headers)
target_precompile_headers(test_support REUSE_FROM test_headers)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# Makes one program of a folder, and one ctest test of each of its cases. Any further arguments are
# libraries to link.
function(add_test_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp")
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  target_precompile_headers(${folder}_tests REUSE_FROM test_headers)
  catch_discover_tests(${folder}_tests
    TEST_PREFIX ${folder}/
    EXTRA_ARGS --warn NoTests
    PROPERTIES TIMEOUT ${timeout} LABELS ${folder})
endfunction()

add_test_folder(core)
add_test_folder(postgres)
add_test_folder(pool)
add_test_folder(fleet copool::testing)
# It replaces operator new and counts system calls, and so do the sanitizers.
if(NOT COPOOL_SANITIZE)
  add_test_folder(cost)
endif()

# Adds a test that is a command of its own.
function(add_command_test label name)
  add_test(NAME "${label}/${name}" COMMAND ${ARGN})
  set_tests_properties("${label}/${name}" PROPERTIES TIMEOUT ${timeout} LABELS ${label})
endfunction()

add_command_test(layout "includes point one way"
  "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_includes.cmake")

add_subdirectory(interleavings)
add_subdirectory(faults)
add_subdirectory(soak)
add_subdirectory(config)
add_subdirectory(monitor)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(manual)
add_subdirectory(install)
