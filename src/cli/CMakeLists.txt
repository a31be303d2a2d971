include(../config/optional_part.cmake)

find_path(COPOOL_CLI11_INCLUDE_DIR CLI/CLI.hpp)
find_path(COPOOL_JSON_INCLUDE_DIR nlohmann/json.hpp)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(COPOOL_CLI_HTTPLIB QUIET IMPORTED_TARGET GLOBAL cpp-httplib)
endif()
optional_part(COPOOL_CLI "the copool command"
  COPOOL_TOML_INCLUDE_DIR libtomlplusplus-dev
  COPOOL_CLI11_INCLUDE_DIR libcli11-dev
  COPOOL_JSON_INCLUDE_DIR nlohmann-json3-dev
  PKG_CONFIG_FOUND pkgconf
  COPOOL_CLI_HTTPLIB_FOUND libcpp-httplib-dev)
if(NOT TARGET copool_config)
  if(COPOOL_CLI STREQUAL "AUTO")
    return()
  endif()
  message(FATAL_ERROR "COPOOL_CLI needs COPOOL_CONFIG to be ON")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(copool_cli ${sources})
file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(copool_cli PROPERTIES
  OUTPUT_NAME copool
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  INSTALL_RPATH "$<$<BOOL:${BUILD_SHARED_LIBS}>:$ORIGIN/${to_libraries}>"
  UNITY_BUILD ${COPOOL_UNITY_LIBRARY}
  UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(copool_cli PRIVATE copool_config PkgConfig::COPOOL_CLI_HTTPLIB)
target_include_directories(copool_cli PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(copool_cli SYSTEM PRIVATE
  "${COPOOL_CLI11_INCLUDE_DIR}" "${COPOOL_JSON_INCLUDE_DIR}")
target_compile_definitions(copool_cli PRIVATE COPOOL_VERSION="${PROJECT_VERSION}")
# It waits on the server. Optimising would only lengthen the build.
target_compile_options(copool_cli PRIVATE -O0)

install(TARGETS copool_cli)
