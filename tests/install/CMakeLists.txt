# The ways into a user's project. All but the last two use this build's libraries.

# Never built here. It gives clang-tidy a compile command.
add_library(every_part OBJECT EXCLUDE_FROM_ALL every_part.cpp)
target_link_libraries(every_part PRIVATE copool)

option(COPOOL_PACKAGE_TESTS "Test the ways to install, which compiles the library again" OFF)
if(NOT COPOOL_PACKAGE_TESTS)
  return()
endif()

# add_package_test(SCENARIO NAME [SCENARIO THAT IT BUILDS ON]...)
function(add_package_test scenario name)
  add_command_test(install "${name}" "${CMAKE_CURRENT_SOURCE_DIR}/check" ${scenario})
  set_tests_properties("install/${name}" PROPERTIES
    FIXTURES_SETUP ${scenario} FIXTURES_REQUIRED "${ARGN}" TIMEOUT 900)
endfunction()

cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_programs)
file(GENERATE OUTPUT build.sh CONTENT "\
source_dir='${PROJECT_SOURCE_DIR}'
build_dir='${PROJECT_BINARY_DIR}'
libdir='${CMAKE_INSTALL_LIBDIR}'
version='${PROJECT_VERSION}'
boost=$<BOOL:${COPOOL_BOOST_ASIO}>
library_type=$<TARGET_PROPERTY:copool,TYPE>
export CXX='${CMAKE_CXX_COMPILER}' CMAKE_GENERATOR='${CMAKE_GENERATOR}'
PATH='${cmake_programs}':$PATH
")

add_package_test(set_up "every part is installed")
add_package_test(core_alone "find_package gives the core without the other parts" set_up)
add_package_test(components "find_package gives each component" set_up)
add_package_test(missing_components "find_package names what a component lacks" set_up)
add_package_test(missing_dependencies "the build names the packages that are missing" set_up)
add_package_test(pkg_config "pkg-config serves Clang and every part" set_up core_alone)
add_package_test(deb "the Debian package works and names what it needs" set_up)
add_package_test(fetch "FetchContent builds the library alone and leaves the parent as it is" set_up)
add_package_test(shared "every part works as a shared library" set_up components fetch)

add_command_test(install "clean up" "${CMAKE_CURRENT_SOURCE_DIR}/check" clean_up)
set_tests_properties("install/clean up" PROPERTIES FIXTURES_CLEANUP set_up)
