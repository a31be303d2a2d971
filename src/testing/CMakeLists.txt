copool_add_part(testing
  DESCRIPTION "A throwaway PostgreSQL for tests"
  SOURCES server.cpp supervisor.cpp)
if(NOT TARGET copool_testing)
  return()
endif()

# The script becomes a string in the library.
file(READ supervisor.sh script)
file(CONFIGURE OUTPUT supervisor.sh.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS supervisor.sh)
include_directories("${CMAKE_CURRENT_BINARY_DIR}")

# For tests/setup.sh.
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  add_executable(throwaway_server throwaway_server.cpp)
  target_link_libraries(throwaway_server PRIVATE copool_testing)
endif()
