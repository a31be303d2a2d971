# Decides whether each part of copool is built, and makes its target.

# Declares the option COPOOL_<NAME>, and sets `wanted`. AUTO is decided at each configuration, so a
# package that is installed later is noticed. Errors don't stop it, so one run names all that lacks.
function(copool_choose_part name needs parts)
  set(wanted FALSE PARENT_SCOPE)
  set(choice ON)
  set(subject copool)
  if(NOT name STREQUAL "copool")
    string(TOUPPER "COPOOL_${name}" subject)
    set(${subject} AUTO CACHE STRING
      "ON, OFF, or AUTO: built if copool is the top-level project and the dependencies are there")
    set_property(CACHE ${subject} PROPERTY STRINGS AUTO ON OFF)
    string(TOUPPER "${${subject}}" choice)
  endif()
  if(NOT choice MATCHES "^(AUTO|ON|OFF|TRUE|FALSE|YES|NO|1|0)$")
    message(FATAL_ERROR "${subject} is '${${subject}}', but must be AUTO, ON or OFF")
  elseif(NOT choice OR (choice STREQUAL "AUTO" AND NOT PROJECT_IS_TOP_LEVEL))
    return()
  endif()

  copool_find_dependencies(packages ${needs})
  set(lacking "")
  if(packages)
    list(APPEND lacking "the Debian packages ${packages}")
  endif()
  foreach(part IN LISTS parts)
    if(NOT TARGET copool::${part})
      string(TOUPPER "-DCOPOOL_${part}=ON" option)
      list(APPEND lacking ${option})
    endif()
  endforeach()
  list(JOIN lacking " and " lacking)

  if(lacking AND choice STREQUAL "AUTO")
    message(STATUS "Leaving out ${subject}, which needs ${lacking}")
    return()
  elseif(lacking)
    message(SEND_ERROR "${subject} needs ${lacking}")
  endif()
  set(wanted TRUE PARENT_SCOPE)
endfunction()

# copool_add_part(NAME [PROGRAM] DESCRIPTION text SOURCES file...
#                 [PARTS part...] [PUBLIC dependency...] [LINKED ...] [COMPILED_IN ...])
#
# Makes the target copool_NAME, also known as copool::NAME, unless the part is left out. Users of
# an installed part need its PUBLIC dependencies, the LINKED ones if it is static, and none of those
# COMPILED_IN. The core is named copool, and is never left out.
function(copool_add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part PROGRAM DESCRIPTION
    "SOURCES;PARTS;PUBLIC;LINKED;COMPILED_IN")
  set(needs ${part_PUBLIC} ${part_LINKED} ${part_COMPILED_IN})
  copool_choose_part(${name} "${needs}" "${part_PARTS}")
  if(NOT part_PROGRAM)
    set_property(GLOBAL APPEND PROPERTY copool_components ${name})
  endif()
  if(NOT wanted)
    return()
  endif()

  string(REGEX REPLACE "^copool_copool$" copool target copool_${name})
  if(part_PROGRAM)
    add_executable(${target} ${part_SOURCES})
    add_executable(copool::${name} ALIAS ${target})
  else()
    add_library(${target} ${part_SOURCES})
    add_library(copool::${name} ALIAS ${target})
    set_target_properties(${target} PROPERTIES
      EXPORT_NAME ${name}
      POSITION_INDEPENDENT_CODE ON
      VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${COPOOL_UNITY_LIBRARY} UNITY_BUILD_BATCH_SIZE 0)
  if(BUILD_SHARED_LIBS)
    # Whatever a parent project prefers: the headers don't mark what is exported.
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
  endif()

  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/include>"
    PRIVATE "${PROJECT_SOURCE_DIR}/src")
  foreach(used IN LISTS part_PARTS part_PUBLIC)
    target_link_libraries(${target} PUBLIC copool::${used})
  endforeach()
  foreach(used IN LISTS part_LINKED)
    target_link_libraries(${target} PRIVATE copool::${used})
  endforeach()
  foreach(used IN LISTS part_COMPILED_IN)
    target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:copool::${used}>")
  endforeach()

  if(COPOOL_INSTALL AND part_PROGRAM)
    copool_install_program(${target})
  elseif(COPOOL_INSTALL)
    set(users_need ${part_PUBLIC})
    if(NOT BUILD_SHARED_LIBS)
      list(APPEND users_need ${part_LINKED})
    endif()
    copool_install_library(${target} "${part_DESCRIPTION}" "${part_PARTS}" "${users_need}")
  endif()
endfunction()
