add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE copool::copool)

if(TARGET copool::monitor)
  add_executable(erp erp/main.cpp)
  target_link_libraries(erp PRIVATE copool::monitor)
endif()
