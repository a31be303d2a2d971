# What find_package(copool) reads.

include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
if(copool_missing)
  set(copool_FOUND FALSE)
  set(copool_NOT_FOUND_MESSAGE "copool needs: ${copool_missing}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/copool-targets.cmake")
