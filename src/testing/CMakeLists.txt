# The script becomes a string in the library.
file(READ supervisor.sh script)
file(CONFIGURE OUTPUT supervisor.sh.inc CONTENT "R\"script(@script@)script\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS supervisor.sh)
include_directories("${CMAKE_CURRENT_BINARY_DIR}")

add_library(copool_testing server.cpp supervisor.cpp)
add_library(copool::testing ALIAS copool_testing)
set_target_properties(copool_testing PROPERTIES
  EXPORT_NAME testing
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD ${COPOOL_UNITY_LIBRARY}
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(copool_testing PUBLIC cxx_std_20)
target_include_directories(copool_testing
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
install(TARGETS copool_testing EXPORT copool-targets)

# For tests/setup.sh.
if(PROJECT_IS_TOP_LEVEL)
  add_executable(throwaway_server serve.cpp)
  target_link_libraries(throwaway_server PRIVATE copool_testing)
endif()
