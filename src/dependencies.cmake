# Finds what linking to copool takes, for this build and for find_package(copool) alike.
# Names whatever it can't find in copool_missing.

set(copool_missing "")

find_package(Threads QUIET)
if(NOT Threads_FOUND)
  string(APPEND copool_missing "threads ")
endif()

find_package(PostgreSQL QUIET)
if(NOT PostgreSQL_FOUND)
  string(APPEND copool_missing "libpq (libpq-dev) ")
endif()

find_path(COPOOL_ASIO_INCLUDE_DIR asio.hpp)
if(NOT COPOOL_ASIO_INCLUDE_DIR)
  string(APPEND copool_missing "Asio (libasio-dev) ")
elseif(NOT TARGET copool::asio)
  add_library(copool::asio INTERFACE IMPORTED)
  target_include_directories(copool::asio INTERFACE "${COPOOL_ASIO_INCLUDE_DIR}")
  # Asio 1.22 doesn't see that Clang has coroutines when it uses libstdc++.
  target_compile_definitions(copool::asio INTERFACE
    "$<$<CXX_COMPILER_ID:Clang>:ASIO_HAS_CO_AWAIT;ASIO_HAS_STD_COROUTINE>")
endif()

find_path(COPOOL_URING_INCLUDE_DIR liburing.h)
find_library(COPOOL_URING_LIBRARY uring)
if(NOT COPOOL_URING_INCLUDE_DIR OR NOT COPOOL_URING_LIBRARY)
  string(APPEND copool_missing "liburing (liburing-dev) ")
elseif(NOT TARGET copool::uring)
  add_library(copool::uring INTERFACE IMPORTED)
  target_include_directories(copool::uring INTERFACE "${COPOOL_URING_INCLUDE_DIR}")
  target_link_libraries(copool::uring INTERFACE "${COPOOL_URING_LIBRARY}")
endif()
