include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Header-only and private, so an installed copool doesn't need it.
find_path(COPOOL_CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel)
if(NOT COPOOL_CONCURRENTQUEUE_DIR)
  message(FATAL_ERROR "copool needs: concurrentqueue (libconcurrentqueue-dev)")
endif()

# What it takes to include the headers under src. The tests use it too.
add_library(copool_internals INTERFACE)
target_include_directories(copool_internals INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(copool_internals SYSTEM INTERFACE
  "${COPOOL_CONCURRENTQUEUE_DIR}")
target_link_libraries(copool_internals INTERFACE copool::uring)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp postgres/*.cpp keeper/*.cpp pool/*.cpp)
configure_file(build.hpp.in "${PROJECT_BINARY_DIR}/include/copool/build.hpp")
add_library(copool ${sources})
add_library(copool::copool ALIAS copool)
set_target_properties(copool PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(copool PUBLIC cxx_std_20)
# Lets position-independent code inline its own functions, and call the clock directly.
target_compile_options(copool PRIVATE -fno-semantic-interposition -fno-plt)
target_include_directories(copool PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# libpq is public for the users of lease::native_handle().
target_link_libraries(copool
  PUBLIC copool::asio PostgreSQL::PostgreSQL Threads::Threads
  PRIVATE "$<BUILD_INTERFACE:copool_internals>" "$<INSTALL_INTERFACE:copool::uring>")

# Each folder is one translation unit, so the private names of its files must differ. Asio is
# compiled once rather than for each file, and the fast path is inlined across files.
set_target_properties(copool PROPERTIES UNITY_BUILD ${COPOOL_UNITY_LIBRARY} UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  string(REGEX REPLACE "^figures$" fleet group ${group})  # Too small to pay for its own headers.
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
endforeach()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/copool")
configure_file(copool-config.cmake.in copool-config.cmake @ONLY)
write_basic_package_version_file(copool-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS copool EXPORT copool-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/copool" "${PROJECT_BINARY_DIR}/include/copool"
  TYPE INCLUDE)
install(EXPORT copool-targets NAMESPACE copool:: DESTINATION "${package_dir}")
install(
  FILES dependencies.cmake "${CMAKE_CURRENT_BINARY_DIR}/copool-config.cmake"
        "${CMAKE_CURRENT_BINARY_DIR}/copool-config-version.cmake"
  DESTINATION "${package_dir}")

foreach(part testing config monitor cli)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt")
    add_subdirectory(${part})
  endif()
endforeach()
