include(cmake/parts.cmake)
if(COPOOL_INSTALL)
  include(cmake/install.cmake)
endif()

configure_file(build.hpp.in "${PROJECT_BINARY_DIR}/include/copool/build.hpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp postgres/*.cpp keeper/*.cpp pool/*.cpp)
copool_add_part(copool
  DESCRIPTION "${PROJECT_DESCRIPTION}"
  SOURCES ${sources}
  PUBLIC ${copool_asio} libpq threads  # libpq for the users of lease::native_handle().
  LINKED uring
  COMPILED_IN concurrentqueue)
# Lets position-independent code inline its own functions, and call the clock directly.
target_compile_options(copool PRIVATE -fno-semantic-interposition -fno-plt)

# Each folder is one translation unit, so the private names of its files must differ. Asio is
# compiled once rather than for each file, and the fast path is inlined across files.
set_target_properties(copool PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  string(REGEX REPLACE "^figures$" fleet group ${group})  # Too small to pay for its own headers.
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
endforeach()

add_subdirectory(testing)
add_subdirectory(config)
add_subdirectory(monitor)
add_subdirectory(cli)

if(COPOOL_INSTALL)
  copool_install_package()
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/deb.cmake)
  endif()
endif()
