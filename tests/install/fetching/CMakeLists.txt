# A user's project that fetches copool, once it is given the URL. It has tests of its own, hides its
# symbols, and has no version and no build type.

cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)
enable_testing()
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(FetchContent)
add_executable(hello ../hello.cpp)
if(COPOOL_URL)
  FetchContent_Declare(copool GIT_REPOSITORY "${COPOOL_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(copool)
  target_link_libraries(hello PRIVATE copool::copool)
endif()
