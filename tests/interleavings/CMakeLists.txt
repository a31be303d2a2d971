# The virtual threads share one real thread, which leaves ThreadSanitizer nothing to see.
if(COPOOL_SANITIZE MATCHES thread)
  return()
endif()

# The core once more, with an atomic that yields to the scheduler. Nothing here links copool.
file(GLOB core_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/core/*.cpp")
add_library(instrumented_core OBJECT ${core_sources})
set_target_properties(instrumented_core PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_features(instrumented_core PUBLIC cxx_std_20)
target_include_directories(instrumented_core PUBLIC
  instrumented . .. "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")

add_executable(interleavings_tests
  base_scenario.cpp budget_scenario.cpp exclusion_scenarios.cpp main.cpp scheduler.cpp)
target_link_libraries(interleavings_tests PRIVATE instrumented_core)
target_compile_definitions(interleavings_tests PRIVATE
  DEFAULT_SEEDS=$<IF:$<CONFIG:Debug>,200,2000>)

add_command_test(interleavings "the core keeps its promises under any schedule" interleavings_tests)
