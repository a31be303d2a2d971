add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE copool::copool)

if(TARGET copool::monitor)
  add_executable(erp erp/main.cpp)
  target_link_libraries(erp PRIVATE copool::monitor)

  add_executable(outbox outbox/main.cpp)
  target_link_libraries(outbox PRIVATE copool::monitor)
endif()

find_package(CLI11 QUIET)
if(COPOOL_BOOST_ASIO AND TARGET copool::monitor AND CLI11_FOUND)
  # The benchmark's peer makes its tables from the same file.
  file(READ http/tenant.sql tenant_sql)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/tenant.sql)
  file(CONFIGURE OUTPUT generated/tenant_sql.hpp @ONLY
    CONTENT "#pragma once\ninline constexpr const char* tenant_sql = R\"sql(@tenant_sql@)sql\";\n")

  add_executable(http http/main.cpp)
  target_include_directories(http PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
  target_link_libraries(http PRIVATE copool::monitor CLI11::CLI11)
endif()

# ThreadSanitizer can't see the locks inside Qt's library.
if(NOT COPOOL_SANITIZE MATCHES thread)
  find_package(Qt6 QUIET COMPONENTS Core)
endif()
if(Qt6_FOUND)
  find_package(QCoro6 QUIET COMPONENTS Coro)
endif()
if(QCoro6_FOUND)
  add_executable(qcoro qcoro/main.cpp)
  # Qt's macro `emit` would break Asio's function of that name.
  target_compile_definitions(qcoro PRIVATE QT_NO_KEYWORDS)
  target_link_libraries(qcoro PRIVATE copool::copool QCoro6::Coro Qt6::Core)
endif()
