include(optional_part.cmake)

find_path(COPOOL_TOML_INCLUDE_DIR toml++/toml.h)
optional_part(COPOOL_CONFIG "copool::config" COPOOL_TOML_INCLUDE_DIR libtomlplusplus-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(copool_config ${sources})
add_library(copool::config ALIAS copool_config)
set_target_properties(copool_config PROPERTIES
  EXPORT_NAME config
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD ${COPOOL_UNITY_LIBRARY}
  UNITY_BUILD_BATCH_SIZE 0
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(copool_config PUBLIC copool)
target_include_directories(copool_config PRIVATE "${PROJECT_SOURCE_DIR}/src")
# toml++ is compiled in, so an installed copool doesn't need it.
target_include_directories(copool_config SYSTEM PRIVATE "${COPOOL_TOML_INCLUDE_DIR}")
# More would only lengthen the build.
target_compile_options(copool_config PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

install(TARGETS copool_config EXPORT copool-config-targets)
install(EXPORT copool-config-targets NAMESPACE copool:: DESTINATION "${package_dir}")
