add_command_test(manual "its code is compiled, and its links lead somewhere"
  "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check.cmake")

if(TARGET copool::monitor AND TARGET copool::config AND NOT COPOOL_SANITIZE)
  add_library(manual OBJECT manual.cpp)
  target_link_libraries(manual PRIVATE copool::monitor copool::config copool::testing)
  target_compile_options(manual PRIVATE -Wno-unused -Wno-unused-parameter)
endif()
