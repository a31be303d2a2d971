# Installs the parts, with what find_package and pkg-config read. Paths within the installation are
# relative, so that it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(copool_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/copool")

function(copool_install_program target)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
  endif()
  install(TARGETS ${target})
endfunction()

# `needs` are the dependencies that the library's users must have.
function(copool_install_library target description parts needs)
  get_target_property(name ${target} EXPORT_NAME)
  if(parts)
    # A program's own run path isn't searched for what its libraries need.
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT ${target} NAMESPACE copool:: FILE ${name}-targets.cmake
    DESTINATION "${copool_package_dir}")
  copool_install_pc(${target} "${description}" "${parts}" "${needs}")

  list(JOIN needs " " spelled)
  set_property(GLOBAL APPEND_STRING PROPERTY copool_needs_of_components
    "  set(needs_of_${name} ${spelled})\n")
  set_property(GLOBAL APPEND PROPERTY copool_users_need ${needs})
endfunction()

# A static library's dependencies are under Requires too, since `pkg-config --static` would ask for
# those of a static libpq as well.
function(copool_install_pc target description parts needs)
  list(TRANSFORM parts APPEND " = ${PROJECT_VERSION}" OUTPUT_VARIABLE requires)
  set(cflags "")
  set(libs "")
  foreach(name IN LISTS needs)
    copool_describe_dependency(${name})
    list(APPEND requires ${dependency_MODULE})
    list(TRANSFORM dependency_MACROS PREPEND -D)
    list(APPEND cflags ${dependency_FLAGS} ${dependency_MACROS})
    list(APPEND libs ${dependency_FLAGS})
    if(dependency_HEADER AND NOT dependency_MODULE)
      string(TOUPPER "COPOOL_${name}_INCLUDE_DIR" folder)
      list(APPEND cflags "\"-I${${folder}}\"")
    endif()
  endforeach()
  list(JOIN requires ", " requires)
  list(JOIN cflags " " cflags)
  list(JOIN libs " " libs)

  file(RELATIVE_PATH headers
    "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  string(REPLACE _ - module ${target})
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copool.pc.in" ${module}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${module}.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

# What the parts share. To be called after the last of them.
function(copool_install_package)
  get_property(components GLOBAL PROPERTY copool_components)
  list(REMOVE_ITEM components copool)
  list(JOIN components " " components)
  get_property(needs_of_components GLOBAL PROPERTY copool_needs_of_components)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copool-config.cmake.in" copool-config.cmake
    @ONLY)
  write_basic_package_version_file(copool-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(
    FILES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dependencies.cmake"
          "${CMAKE_CURRENT_BINARY_DIR}/copool-config.cmake"
          "${CMAKE_CURRENT_BINARY_DIR}/copool-config-version.cmake"
    DESTINATION "${copool_package_dir}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/copool" "${PROJECT_BINARY_DIR}/include/copool"
    TYPE INCLUDE)
endfunction()
