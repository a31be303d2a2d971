# Checks that each test that docs/guarantees.md names, as *FOLDER/NAME*, is in that folder's sources.
# Usage: cmake -P check_guarantees.cmake

cmake_minimum_required(VERSION 3.25)
cmake_path(SET top NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../..")

file(READ "${top}/docs/guarantees.md" page)
string(REGEX MATCHALL "\\*[a-z]+/[^*]+\\*" citations "${page}")
if(NOT citations)
  message(FATAL_ERROR "docs/guarantees.md names no test")
endif()

foreach(citation IN LISTS citations)
  string(REGEX MATCH "([a-z]+)/([^*]+)" whole "${citation}")
  set(folder "${CMAKE_MATCH_1}")
  string(REPLACE "\n" " " name "${CMAKE_MATCH_2}")
  if(NOT DEFINED text_of_${folder})
    file(GLOB files "${top}/tests/${folder}/*.cpp" "${top}/tests/${folder}/CMakeLists.txt")
    foreach(file IN LISTS files)
      file(READ "${file}" text)
      string(APPEND text_of_${folder} "${text}")
    endforeach()
    # A long name is several literals.
    string(REGEX REPLACE "\"\n *\"" "" text_of_${folder} "${text_of_${folder}}")
  endif()
  string(FIND "${text_of_${folder}}" "\"${name}\"" position)
  if(position EQUAL -1)
    message(SEND_ERROR "docs/guarantees.md names a test that doesn't exist: ${whole}")
  endif()
endforeach()
