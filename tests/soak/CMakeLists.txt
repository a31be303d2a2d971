add_executable(soak audit.cpp bank.cpp main.cpp troubles.cpp ../support/database.cpp)
target_link_libraries(soak PRIVATE test_headers copool::testing)
target_precompile_headers(soak REUSE_FROM test_headers)

set(seconds 30)
if(COPOOL_SANITIZE)
  set(seconds 5)
endif()
add_command_test(soak "money is neither made nor lost under faults" soak ${seconds})
