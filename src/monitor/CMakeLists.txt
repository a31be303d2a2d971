file(GLOB sources CONFIGURE_DEPENDS *.cpp)
copool_add_part(monitor
  DESCRIPTION "Metrics, alerts and the pool card for copool"
  SOURCES ${sources}
  PARTS copool
  LINKED httplib prometheus
  COMPILED_IN json)
if(NOT TARGET copool_monitor)
  return()
endif()

foreach(type html css js)
  file(READ page/card.${type} page_${type})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/card.${type})
endforeach()
configure_file(card_page.hpp.in card_page.hpp @ONLY)
target_include_directories(copool_monitor PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")

if(COPOOL_INSTALL)
  install(FILES copool.rules.yml DESTINATION "${CMAKE_INSTALL_DATADIR}/copool")
endif()
