# The libraries that copool uses, for this build and for find_package(copool) alike.

# Describes one of them, in variables of the calling scope:
#   dependency_PACKAGE   the Debian package to install
#   dependency_MODULE    its name for pkg-config
#   dependency_FLAGS     what a program must be compiled and linked with, if it has no module
#   dependency_CMAKE     the CMake package that finds it, and that package's target, or else
#   dependency_HEADER    a header, in one of dependency_FOLDERS if any, and dependency_LIBRARY
#   dependency_MACROS    the definitions that Clang needs, which do GCC no harm
# With neither CMAKE nor HEADER, pkg-config finds it.
function(copool_describe_dependency name)
  set(threads PACKAGE libc6-dev FLAGS -pthread CMAKE Threads Threads::Threads)
  set(libpq PACKAGE libpq-dev MODULE libpq CMAKE PostgreSQL PostgreSQL::PostgreSQL)
  set(uring PACKAGE liburing-dev MODULE liburing HEADER liburing.h LIBRARY uring)
  set(concurrentqueue PACKAGE libconcurrentqueue-dev HEADER concurrentqueue.h
    FOLDERS concurrentqueue concurrentqueue/moodycamel)
  # Asio 1.22 doesn't see that Clang has coroutines when it uses libstdc++.
  set(asio PACKAGE libasio-dev HEADER asio.hpp MACROS ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
  # Debian 12's default Boost, 1.74, has no cancellation.
  set(boost PACKAGE libboost1.81-dev HEADER boost/asio/cancellation_signal.hpp
    MACROS BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
  set(toml PACKAGE libtomlplusplus-dev HEADER toml++/toml.h)
  set(cli11 PACKAGE libcli11-dev HEADER CLI/CLI.hpp)
  set(json PACKAGE nlohmann-json3-dev HEADER nlohmann/json.hpp)
  # Only pkg-config knows the definitions that cpp-httplib was compiled with.
  set(httplib PACKAGE libcpp-httplib-dev pkgconf MODULE cpp-httplib)
  set(prometheus PACKAGE prometheus-cpp-dev pkgconf MODULE prometheus-cpp-core)

  set(fields PACKAGE MODULE FLAGS CMAKE HEADER FOLDERS LIBRARY MACROS)
  cmake_parse_arguments(given "" "" "${fields}" ${${name}})
  foreach(field IN LISTS fields)
    set(dependency_${field} "${given_${field}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Makes the target copool::NAME, if the dependency is there.
function(copool_import_dependency name)
  copool_describe_dependency(${name})
  string(TOUPPER "COPOOL_${name}" prefix)
  set(headers "")
  set(libraries "")

  if(dependency_CMAKE)
    list(GET dependency_CMAKE 0 package)
    list(GET dependency_CMAKE 1 libraries)
    find_package(${package} QUIET)
  elseif(dependency_HEADER)
    find_path(${prefix}_INCLUDE_DIR ${dependency_HEADER} PATH_SUFFIXES ${dependency_FOLDERS})
    set(headers "${${prefix}_INCLUDE_DIR}")
    if(dependency_LIBRARY)
      find_library(${prefix}_LIBRARY ${dependency_LIBRARY})
      set(libraries "${${prefix}_LIBRARY}")
    endif()
  else()
    set(libraries PkgConfig::${prefix})
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${dependency_MODULE})
    endif()
  endif()
  if("${headers}${libraries}" MATCHES "-NOTFOUND" OR
     (NOT dependency_HEADER AND NOT TARGET "${libraries}"))
    return()
  endif()

  add_library(copool::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(copool::${name} INTERFACE ${headers})
  target_link_libraries(copool::${name} INTERFACE ${libraries})
  if(dependency_MACROS)
    target_compile_definitions(copool::${name} INTERFACE
      "$<$<CXX_COMPILER_ID:Clang>:${dependency_MACROS}>")
  endif()
endfunction()

# copool_find_dependencies(MISSING NAME...)
#
# Imports each NAME, and sets MISSING to the Debian packages of those that aren't there.
function(copool_find_dependencies missing)
  set(packages "")
  foreach(name IN LISTS ARGN)
    if(NOT TARGET copool::${name})
      copool_import_dependency(${name})
    endif()
    if(NOT TARGET copool::${name})
      copool_describe_dependency(${name})
      list(APPEND packages ${dependency_PACKAGE})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages " " packages)
  set(${missing} "${packages}" PARENT_SCOPE)
endfunction()
