file(GLOB sources CONFIGURE_DEPENDS *.cpp)
copool_add_part(config
  DESCRIPTION "Reads copool's configuration from a TOML file"
  SOURCES ${sources}
  PARTS copool
  COMPILED_IN toml)
if(NOT TARGET copool_config)
  return()
endif()

# More would only lengthen the build.
target_compile_options(copool_config PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
