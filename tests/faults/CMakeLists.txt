# libpq's own dependency. A test speaks TLS to it.
find_package(OpenSSL QUIET)
if(NOT OpenSSL_FOUND)
  message(FATAL_ERROR "The tests need the Debian package libssl-dev, or else -DBUILD_TESTING=OFF")
endif()

add_test_folder(faults copool::testing OpenSSL::SSL)
add_command_test(faults "the page of guarantees names tests that exist"
  "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_guarantees.cmake")
