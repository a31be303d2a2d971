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

if(COPOOL_BOOST_ASIO)
  # Debian 12's default Boost, 1.74, has no cancellation.
  find_path(COPOOL_BOOST_INCLUDE_DIR boost/asio/cancellation_signal.hpp)
  set(copool_asio_dir "${COPOOL_BOOST_INCLUDE_DIR}")
  set(copool_asio_package "Boost 1.81 or later (libboost1.81-dev)")
  set(copool_asio_macro BOOST_ASIO)
else()
  find_path(COPOOL_ASIO_INCLUDE_DIR asio.hpp)
  set(copool_asio_dir "${COPOOL_ASIO_INCLUDE_DIR}")
  set(copool_asio_package "Asio (libasio-dev)")
  set(copool_asio_macro ASIO)
endif()
if(NOT copool_asio_dir)
  string(APPEND copool_missing "${copool_asio_package} ")
elseif(NOT TARGET copool::asio)
  add_library(copool::asio INTERFACE IMPORTED)
  target_include_directories(copool::asio INTERFACE "${copool_asio_dir}")
  # Asio 1.22 doesn't see that Clang has coroutines when it uses libstdc++.
  target_compile_definitions(copool::asio INTERFACE
    "$<$<CXX_COMPILER_ID:Clang>:${copool_asio_macro}_HAS_CO_AWAIT;${copool_asio_macro}_HAS_STD_COROUTINE>")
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
