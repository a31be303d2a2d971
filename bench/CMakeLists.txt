# Each file under programs is a program. The target `bench` builds them all.

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(bench_harness STATIC ${harness_sources})
target_include_directories(bench_harness PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_harness PUBLIC copool ${CMAKE_DL_LIBS})

file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
find_library(COPOOL_SOCI_LIBRARY soci_core)
if(NOT COPOOL_SOCI_LIBRARY)
  list(FILTER programs EXCLUDE REGEX "/soci\\.cpp$")
endif()

if(NOT TARGET copool::monitor)
  list(FILTER programs EXCLUDE REGEX "/copool_interfaces\\.cpp$")
endif()

add_custom_target(bench)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} "${source}")
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  add_dependencies(bench bench_${name})
endforeach()

target_link_libraries(bench_copool_outage PRIVATE copool::testing)
if(COPOOL_SOCI_LIBRARY)
  target_link_libraries(bench_soci PRIVATE "${COPOOL_SOCI_LIBRARY}")
endif()
if(TARGET copool::monitor)
  target_link_libraries(bench_copool_interfaces PRIVATE copool::monitor)
endif()
