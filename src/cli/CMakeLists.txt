file(GLOB sources CONFIGURE_DEPENDS *.cpp)
copool_add_part(cli PROGRAM
  SOURCES ${sources}
  PARTS config
  LINKED httplib
  COMPILED_IN cli11 json)
if(NOT TARGET copool_cli)
  return()
endif()

set_target_properties(copool_cli PROPERTIES
  OUTPUT_NAME copool
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_compile_definitions(copool_cli PRIVATE COPOOL_VERSION="${PROJECT_VERSION}")
# It waits on the server. Optimising would only lengthen the build.
target_compile_options(copool_cli PRIVATE -O0)
