# Finds what linking to copool::monitor takes, for this build and for find_package(copool) alike.
# Names whatever it can't find in copool_monitor_missing.

set(copool_monitor_missing "")

# Only pkg-config knows the definitions that cpp-httplib was compiled with.
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  string(APPEND copool_monitor_missing "pkg-config (pkg-config) ")
  return()
endif()

pkg_check_modules(copool_httplib QUIET IMPORTED_TARGET cpp-httplib)
if(NOT copool_httplib_FOUND)
  string(APPEND copool_monitor_missing "cpp-httplib (libcpp-httplib-dev) ")
endif()

pkg_check_modules(copool_prometheus QUIET IMPORTED_TARGET prometheus-cpp-core)
if(NOT copool_prometheus_FOUND)
  string(APPEND copool_monitor_missing "prometheus-cpp (prometheus-cpp-dev) ")
endif()
