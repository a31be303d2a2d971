include(monitor-dependencies.cmake)
# Header-only and private, so an installed monitor doesn't need it.
find_package(nlohmann_json 3 QUIET)
if(NOT nlohmann_json_FOUND)
  string(APPEND copool_monitor_missing "nlohmann-json (nlohmann-json3-dev) ")
endif()

set(by_default OFF)
if(PROJECT_IS_TOP_LEVEL AND copool_monitor_missing)
  message(STATUS "copool::monitor needs: ${copool_monitor_missing}")
elseif(PROJECT_IS_TOP_LEVEL)
  set(by_default ON)
endif()
option(COPOOL_MONITOR "Build copool::monitor" ${by_default})
if(NOT COPOOL_MONITOR)
  return()
elseif(copool_monitor_missing)
  message(FATAL_ERROR "copool::monitor needs: ${copool_monitor_missing}")
endif()

foreach(type html css js)
  file(READ page/card.${type} page_${type})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/card.${type})
endforeach()
configure_file(card_page.hpp.in card_page.hpp @ONLY)

file(GLOB monitor_sources CONFIGURE_DEPENDS *.cpp)
add_library(copool_monitor ${monitor_sources})
add_library(copool::monitor ALIAS copool_monitor)
set_target_properties(copool_monitor PROPERTIES
  EXPORT_NAME monitor
  POSITION_INDEPENDENT_CODE ON
  UNITY_BUILD ${COPOOL_UNITY_LIBRARY}
  UNITY_BUILD_BATCH_SIZE 0
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(copool_monitor PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(copool_monitor
  PUBLIC copool
  PRIVATE PkgConfig::copool_httplib PkgConfig::copool_prometheus
          "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")

install(TARGETS copool_monitor EXPORT copool-monitor-targets)
install(EXPORT copool-monitor-targets NAMESPACE copool:: DESTINATION "${package_dir}")
install(FILES monitor-dependencies.cmake DESTINATION "${package_dir}")
install(FILES copool.rules.yml DESTINATION "${CMAKE_INSTALL_DATADIR}/copool")
