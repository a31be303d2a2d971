# libpq's own dependency. A test speaks TLS to it.
find_package(OpenSSL REQUIRED)

add_test_folder(faults copool::testing OpenSSL::SSL)
