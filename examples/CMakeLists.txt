add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE copool::copool)

add_executable(erp erp/main.cpp)
target_link_libraries(erp PRIVATE copool::copool)
