# optional_part(OPTION WHAT [FOUND_VARIABLE DEBIAN_PACKAGE]...)
#
# Declares OPTION, and returns from the calling file unless the part is to be built. AUTO is decided
# at each configuration, so a package that is installed later is noticed.
macro(optional_part option what)
  set(${option} AUTO CACHE STRING
    "Build ${what}: ON, OFF, or AUTO for ON in a top-level build that finds its dependencies")
  set(needs ${ARGN})
  set(lacking "")
  while(needs)
    list(POP_FRONT needs found package)
    if(NOT ${found})
      string(APPEND lacking " ${package}")
    endif()
  endwhile()

  if(NOT ${option} OR (${option} STREQUAL "AUTO" AND NOT PROJECT_IS_TOP_LEVEL))
    return()
  elseif(lacking AND ${option} STREQUAL "AUTO")
    message(STATUS "Not building ${what}, which needs:${lacking}")
    return()
  elseif(lacking)
    message(FATAL_ERROR "${option} needs:${lacking}")
  endif()
endmacro()
