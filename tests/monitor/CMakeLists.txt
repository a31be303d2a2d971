if(NOT TARGET copool::monitor)
  return()
endif()

add_test_folder(monitor copool::monitor copool::json)
set_target_properties(monitor_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(monitor_tests PRIVATE
  COPOOL_RULES_FILE="${PROJECT_SOURCE_DIR}/src/monitor/copool.rules.yml")

add_command_test(monitor "the Prometheus rules fire when they should"
  promtool test rules "${CMAKE_CURRENT_SOURCE_DIR}/rules_test.yml")
