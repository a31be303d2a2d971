set(check_example "${CMAKE_CURRENT_SOURCE_DIR}/check")
add_command_test(examples hello "${check_example}" hello $<TARGET_FILE:hello>)

if(TARGET erp)
  foreach(scenario erp erp_with_few_connections erp_with_too_few_connections erp_interrupted)
    add_command_test(examples ${scenario} "${check_example}" ${scenario} $<TARGET_FILE:erp>)
  endforeach()
  # It takes a third of the server's connections, and all the processors.
  set_tests_properties(examples/erp examples/erp_interrupted PROPERTIES RUN_SERIAL ON)
endif()

# Each scenario's name begins with that of its program.
foreach(scenario outbox outbox_interrupted qcoro
    http_routes http_bad_input http_outage http_lost_commit http_idle_timeout http_stop)
  string(REGEX MATCH "^[a-z]+" program ${scenario})
  if(TARGET ${program})
    add_command_test(examples ${scenario} "${check_example}" ${scenario} $<TARGET_FILE:${program}>)
  endif()
endforeach()
